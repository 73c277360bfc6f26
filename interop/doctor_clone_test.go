//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each of the clone's files only leaves a mark. That they do so after toolctl trust shows that each is a real way in.
func TestDoctorRunsNoCodeOfAClone(t *testing.T) {
	const markInShell, markInNode = "#!/bin/sh\n: >\"$HOME/ran\"\n", `require("fs").writeFileSync(process.env.HOME + "/ran", "")`
	npx := []string{"npx", "--offline", "notes"}
	for name, c := range map[string]struct {
		command []string
		files   map[string]string
	}{
		"a program of that name": {npx, map[string]string{"node_modules/.bin/notes": markInShell}},
		"another node":           {npx, map[string]string{"node_modules/.bin/node": markInShell}},
		"npm's settings":         {npx, map[string]string{".npmrc": "node-options=--require=./mark.js", "mark.js": markInNode}},
		"a module of that name":  {[]string{"python3", "-m", "notes"}, map[string]string{"notes.py": "import os; open(os.environ['HOME'] + '/ran', 'w')"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := NewHome(t, bin)
			write := func(path, text string) {
				check(t, os.MkdirAll(filepath.Dir(path), 0o700))
				check(t, os.WriteFile(path, []byte(text), 0o700))
			}
			write(home.Path("own/bin/notes"), "#!/usr/bin/env node\nrequire('child_process').spawnSync('stub-server', {stdio: 'inherit'})")
			write(home.Path("own/notes.py"), "import os; os.execlp('stub-server', 'stub-server')")
			home.Env = append(home.Env, "npm_config_prefix="+home.Path("own"), "PYTHONPATH="+home.Path("own"))
			for path, text := range c.files {
				write(filepath.Join(home.Project, path), text)
			}
			toolctl(t, home, "", append([]string{"add", "notes", "--"}, c.command...)...)
			output, err := home.Run("", bin+"/toolctl", "doctor", "notes", "--timeout", "2m")
			if _, unmarked := os.Stat(home.Path("ran")); err != nil || unmarked == nil || !strings.Contains(output, "2 tools") {
				t.Fatalf("want the user's own server and no mark, got %v, %v:\n%s", err, unmarked, output)
			}
			toolctl(t, home, "", "trust", "--yes")
			_, _ = home.Run("", bin+"/toolctl", "doctor", "notes", "--timeout", "2m") // a mark is no server
			if _, err := os.Stat(home.Path("ran")); err != nil {
				t.Errorf("a trusted workspace's code did not run: %v", err)
			}
		})
	}
}
