package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsThatWouldRunAWorkspacesCode(t *testing.T) {
	for _, c := range []struct {
		line, file string
		exposed    bool
	}{
		{"npx -y notes", ".npmrc", true},
		{"cmd /c NPX.CMD notes", "package.json", true},
		{"npx -y notes", "../node_modules/.bin/node", true},
		{"npx -y notes", "../../.npmrc", false}, // the user's own
		{"npx -y notes", "main.go", false},
		{"/usr/bin/python3.12 -m notes", "json.py", true},
		{"python -m notes", "notes/__main__.py", true},
		{"python /opt/notes.py", "json.py", false},
		{"uv run notes", "pyproject.toml", true},
		{"uvx notes", "pyproject.toml", false},
		{"notes-server", "package.json", false},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		t.Setenv("HOME", home)
		t.Setenv("USERPROFILE", home)
		workspace := filepath.Join(home, "clone", "app[1]")
		file := filepath.Join(workspace, c.file)
		if err != nil || os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, nil, 0o600) != nil {
			t.Fatalf("cannot write %s", file)
		}
		if got := exposure(strings.Fields(c.line), workspace); (got != "") != c.exposed {
			t.Errorf("%s beside %s: got %q", c.line, c.file, got)
		}
	}
}
