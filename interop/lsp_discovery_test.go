//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestDoctorInitializesDiscoveredLanguageServers(t *testing.T) {
	t.Parallel()
	home := NewHome(t, bin)
	// Biome's socket is in the cache folder, and a socket's path must be short.
	cache, err := os.MkdirTemp("", "")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(cache) })
	home.Env = append(home.Env, "XDG_CACHE_HOME="+cache)
	// Each of these leaves a mark when it is run.
	const marker = `require("fs").writeFileSync(process.env.HOME + "/ran", "");`
	for name, content := range map[string]string{
		"go.mod": "module example\n", "main.go": "package main\n", "tool.py": "", "app.ts": "", "biome.json": "{}", "eslint.config.js": marker,
		"node_modules/typescript/lib/tsserver.js": marker, "node_modules/typescript/package.json": `{"version":"5.9.3"}`,
	} {
		path := filepath.Join(home.Project, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(content), 0o600))
	}
	wantReady := func(detail string) {
		t.Helper()
		report, _ := runAgent(t, home, filepath.Join(bin, "toolctl"), "doctor", "--json", "--timeout", "2m")
		for _, name := range []string{"typescript", "biome", "eslint", "gopls", "pyright"} {
			result := gjson.Get(report, `#(name=="`+name+`")`)
			if result.Get("status").Str != "ready" || !strings.Contains(result.Get("detail").Str, detail) ||
				!strings.Contains(result.Get("server").Str, ".") || result.Get("capabilities.#").Int() == 0 {
				t.Errorf("%s: got %s", name, result.Raw)
			}
		}
	}
	wantReady("an empty folder")
	if _, err := os.Stat(home.Path("ran")); err == nil {
		t.Error("the workspace's code ran without trust")
	}
	check(t, os.RemoveAll(filepath.Join(home.Project, "node_modules")))
	toolctl(t, home, "", "trust", "--yes")
	wantReady(home.Project)
	toolctl(t, home, "", "lsp", "detect", "--save", "--project")
	wantReady(home.Project)
}
