//go:build unix

package launch_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"toolctl/internal/launch"
	"toolctl/plugins"
	"toolctl/registry"
	"toolctl/secrets"
)

// What becomes of a launch.
const (
	unchanged = "unchanged"
	detoured  = "detoured"
	refused   = "refused"
	isolated  = "isolated"
)

// clone is a home with an untrusted project, whose workspace is a subfolder.
type clone struct {
	launch.Preparer
	t *testing.T
}

// newClone creates the files, which are relative to the workspace.
func newClone(t *testing.T, files string) clone {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/bin")
	c := clone{t: t, Preparer: launch.Preparer{StateDir: home + "/state", Resolver: secrets.Resolver{
		Workspace: home + "/clone/app[1]", Environ: []string{"HOME=" + home, "PATH=" + home + "/bin"},
	}}}
	for _, file := range strings.Fields("../.git/HEAD README.md " + files) {
		c.write(filepath.Join(c.Workspace, file))
	}
	return c
}

func (c clone) write(path string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
		c.t.Fatal(err)
	}
}

// entry has a credential, and a program that is installed unless it is a path.
func (c clone) entry(line string) *registry.Entry {
	words, err := shellquote.Split(strings.ReplaceAll(line, "HERE", c.Workspace))
	if err != nil {
		c.t.Fatal(err)
	}
	if !strings.Contains(words[0], "/") {
		c.write(filepath.Join(os.Getenv("PATH"), words[0]))
	}
	return &registry.Entry{Command: words[0], Args: words[1:], Env: map[string]string{"X_TOKEN": "made-up"}}
}

func (c clone) outcome(entry *registry.Entry) string {
	prepared, err := c.Prepare(c.t.Context(), entry)
	if fault, ok := errors.AsType[*plugins.Fault](err); ok && strings.Contains(fault.Fix, "toolctl trust") {
		return refused
	}
	switch {
	case err != nil:
		return err.Error()
	case prepared.Isolated:
		return isolated
	case prepared.Avoided != "" || len(prepared.Args) != len(entry.Args):
		return detoured
	}
	return unchanged
}

func TestCommandLinesWithACredential(t *testing.T) {
	for _, row := range []struct{ line, files, want string }{
		{"npx -y notes", ".npmrc", detoured},
		{"npx -y notes .", "../node_modules/.bin/node", detoured},
		{"npx -y notes ${workspace}", "package.json", detoured},
		{"npx -y notes", "../../.npmrc", unchanged}, // the user's own
		{"npx -y notes", "main.go", unchanged},
		{"cmd /c NPX.CMD notes ./data", "package.json data/x", detoured},
		{"env A=1 npm exec -- notes", "package.json", detoured},
		{"bash -lc 'true && exec pnpm dlx notes'", ".npmrc", detoured},
		{"sudo -u me nice -n 5 timeout 60 npx notes", "package.json", detoured},
		{"op run --env-file /opt/env -- npx notes", "package.json", detoured},
		{"mise exec node@24 -- npx notes", "package.json", detoured},
		{"sh -c 'if true; then A=1 npx notes; fi'", "package.json", detoured},
		{"env -S 'npx notes'", "package.json", detoured},
		{"deno run -A npm:notes", "deno.json", detoured},
		{"python3.12 -um notes", "json.py", detoured},
		{"uv run --with notes notes", "uv.toml", detoured},

		{"proxy --stdio 'bunx notes'", "bunfig.toml", refused},
		{"proxy --port 80 -- env A=1 npx notes", "package.json", refused},
		{"proxy --port 80 npx @scope/notes", "package.json", refused},
		{"proxy --verbose npx -y notes", "package.json", refused},
		{"proxy python -m notes", "json.py", refused},
		{"proxy --shell sh -c 'npx notes'", "package.json", refused},
		{"proxy -- npx notes", "main.go", unchanged},
		{"proxy -- python -m notes", "main.go", unchanged},

		{"notes --allow-commands npx git", "package.json", unchanged},
		{"notes --allow-commands git npx make", "package.json", unchanged},
		{"notes --allow 'npx eslint' --allow 'python3 -m pytest'", "package.json json.py", unchanged},
		{"notes --interpreter python3 -c conf", "json.py", unchanged},
		{"env A=1 notes --lang python -m fast", "json.py", unchanged},
		{"cmd /c notes --allow 'npx eslint'", "package.json", unchanged},
		{"sh -c 'notes --allow-commands npx git'", "package.json", unchanged},
		{"uvx notes --allow-commands npx git", "package.json", unchanged},

		{"npx pnpm dlx notes", ".npmrc", refused},
		{`sh -c "sh -c 'npx notes'"`, ".npmrc", refused},
		{`sh -c 'A=$(npx key) notes'`, ".npmrc", refused},
		{"uv run /opt/notes.py", ".venv/bin/python", refused},
		{"pipx run notes", "notes", refused},
		{"node --import tsx /opt/notes.ts", "node_modules/tsx/x", refused},
		{"npx tsx /opt/notes.ts", "tsconfig.json", refused},

		{"node server.js", "server.js", refused},
		{"node server", "server.js", refused},
		{"node .", "index.js", refused},
		{"node ../server.js", "../server.js", refused},
		{"./server", "server", refused},
		{"${workspace}/server", "server", refused},
		{"notes --config=${workspace}/notes.json", "notes.json", refused},
		{`sh -c 'exec node "$PWD/dist/a.js"'`, "dist/a.js", refused},
		{"sh -c '. ./.env; notes'", ".env", refused},
		{"sh -c 'cd sub && notes'", "sub/x", refused},
		{"sh start", "start", refused},
		{"env PATH=bin notes", "", refused},
		{"env NODE_OPTIONS=--require=./a notes", "a.js", refused},
		{"npm run notes", "package.json", refused},
		{"yarn notes", "../package.json", refused},
		{"bun run notes", "package.json", refused},
		{"deno task notes", "deno.json", refused},
		{"npx .", "package.json", refused},
		{"npx -y tsx@latest src", "src/index.ts", refused},
		{"uvx --python 3.12 --from . notes", "", refused},
		{"uvx --from ${workspace} notes HERE/data", "", refused},
		{"uv run notes --directory /", "pyproject.toml", refused},
		{"uv --directory ${workspace} run notes", "", refused},
		{"poetry run notes", "pyproject.toml", refused},
		{"go run ./cmd/notes", "", refused},
		{"go run example.com/notes", "go.mod", refused},
		{"cargo run", "Cargo.toml", refused},
		{"java -cp . Main", "", refused},
		{"docker compose run notes", "compose.yaml", refused},

		{"notes stdio . ${workspace}", "stdio package.json", unchanged},
		{"notes --runtime node --port 80 --language go", "package.json 80.txt go.mod", unchanged},
		{"node /opt/notes.js .", "package.json", unchanged},
		{"node HERE/server.js", "server.js", unchanged}, // the same file from any folder
		{"sh -c 'cd / && node server.js'", "server.js", unchanged},
		{"python /opt/notes.py", "json.py", unchanged},
		{"python -I -m notes", "json.py", unchanged},
		{"uvx notes", "pyproject.toml uv.toml", unchanged},
		{"uv --directory / run python -m notes server.py", "pyproject.toml server.py", unchanged},
		{"npm --prefix / run notes", "package.json", unchanged},
		{"go run example.com/notes@v1.0.0", "go.mod", unchanged},
		{"java -jar /opt/notes.jar .", "", unchanged},
		{"docker run -i -v ${workspace}:/data image npx notes", "package.json compose.yaml", unchanged},
		{"docker compose -f /opt/compose.yaml run notes", "compose.yaml", unchanged},
	} {
		t.Run(row.line, func(t *testing.T) {
			c := newClone(t, row.files)
			entry := c.entry(strings.ReplaceAll(row.line, "HERE", "'HERE'"))
			if got := c.outcome(entry); got != row.want {
				t.Errorf("beside %s: %s, want %s", row.files, got, row.want)
			}
			c.Trusted = func() bool { return true }
			if got := c.outcome(entry); got != unchanged {
				t.Errorf("with trust: %s", got)
			}
			c.Trusted, entry.Env = nil, nil
			if got := c.outcome(entry); got != unchanged {
				t.Errorf("without a credential: %s", got)
			}
		})
	}
}

func TestOtherKeysOfAnEntry(t *testing.T) {
	for name, row := range map[string]struct {
		change func(*registry.Entry)
		want   string
	}{
		"relative cwd":     {func(e *registry.Entry) { e.Cwd = "sub" }, refused},
		"workspace as cwd": {func(e *registry.Entry) { e.Cwd = "${workspace}" }, detoured},
		"installed program in the workspace": {
			func(e *registry.Entry) { e.Cwd, e.Command, e.Args = ".", "notes", nil }, unchanged,
		},
		"script in the workspace": {
			func(e *registry.Entry) { e.Cwd, e.Command, e.Args = "${workspace}", "node", []string{"sub/x"} }, refused,
		},
		"cwd elsewhere":   {func(e *registry.Entry) { e.Cwd = "~" }, unchanged},
		"relative PATH":   {func(e *registry.Entry) { e.Env["PATH"] = "bin:${env:PATH}" }, refused},
		"PYTHONPATH":      {func(e *registry.Entry) { e.Env["PYTHONPATH"] = "${workspace}" }, refused},
		"folder as data":  {func(e *registry.Entry) { e.Env["ROOT"] = "${workspace}" }, detoured},
		"project's entry": {func(e *registry.Entry) { e.Layer = registry.Workspace }, detoured},
		"project's script": {
			func(e *registry.Entry) { e.Layer, e.Args = registry.Workspace, []string{"."} }, unchanged,
		},
		"key in arguments": {
			func(e *registry.Entry) { e.Env, e.Args = nil, []string{"notes", "--api-key", "k7Qp2mZx9LwV4tBn8RcY"} },
			detoured,
		},
	} {
		c := newClone(t, "package.json sub/x")
		entry := c.entry("npx notes")
		row.change(entry)
		if got := c.outcome(entry); got != row.want {
			t.Errorf("%s: %s, want %s", name, got, row.want)
		}
	}
}

func TestServersThatNobodyAskedFor(t *testing.T) {
	for line, want := range map[string]string{
		"npx notes": detoured, "python -m notes": detoured, "node server.js": unchanged,
		"npm run notes": isolated, "npx tsx server.js": isolated, "uv run server.js": isolated,
		"poetry run x": isolated,
	} {
		c := newClone(t, "package.json pyproject.toml server.js")
		c.Unasked = true
		entry := c.entry(line)
		entry.Env = nil
		if got := c.outcome(entry); got != want {
			t.Errorf("%s: %s, want %s", line, got, want)
		}
	}
}

func TestCallersSearchPathLosesTheProject(t *testing.T) {
	c := newClone(t, "tools/notes tools/local")
	entry, own := c.entry("notes"), os.Getenv("PATH")
	c.Environ = append(c.Environ, "PATH=.:"+c.Workspace+"/tools::"+own)
	prepared, err := c.Prepare(t.Context(), entry)
	if err != nil || !slices.Contains(prepared.Env, "PATH="+own) {
		t.Errorf("got %v, %v", prepared, err)
	}
	entry.Command = "local"
	if got := c.outcome(entry); got != refused {
		t.Errorf("a program that only the project has: %s", got)
	}
}

func TestVersionManagerThatWouldRunTheProjectsProgram(t *testing.T) {
	for versions, want := range map[string]string{"nodejs 24.1.0": unchanged, "nodejs path:./tools": refused} {
		c := newClone(t, "")
		c.Environ = append(c.Environ, "PATH=/opt/asdf/shims:"+os.Getenv("PATH"))
		if err := os.WriteFile(filepath.Join(c.Workspace, ".tool-versions"), []byte(versions), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := c.outcome(c.entry("notes")); got != want {
			t.Errorf("%s: %s, want %s", versions, got, want)
		}
	}
}

// FuzzScripts holds that no script upsets a launch, and that a detour only adds to it.
func FuzzScripts(f *testing.F) {
	for _, script := range []string{"", "npx a; python -m b", `"$(npx '`, "$LOOP", "cd", "deno npm:a \\", "`"} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		c := newClone(t, "package.json")
		entry := c.entry("sh -c")
		entry.Args, entry.Env["LOOP"] = append(entry.Args, registry.Escape(script)), "npx $LOOP"
		entry.CallerVariables()
		prepared, err := c.Prepare(t.Context(), entry)
		if err == nil && len(strings.Join(prepared.Args, " ")) < len("-c "+script) {
			t.Errorf("%q became %q", script, prepared.Args)
		}
	})
}

func TestHomeIsNoProject(t *testing.T) {
	c := newClone(t, "../../server.js")
	c.Workspace = os.Getenv("HOME")
	if got := c.outcome(c.entry("node server.js")); got != unchanged {
		t.Errorf("got %s", got)
	}
}

func TestStateFolderInsideTheProjectIsNoWayOut(t *testing.T) {
	c := newClone(t, "package.json")
	c.StateDir = filepath.Join(c.Workspace, "state")
	if got := c.outcome(c.entry("npx notes")); got != refused {
		t.Errorf("got %s", got)
	}
}

func BenchmarkNothingExposed(b *testing.B) {
	preparer := launch.Preparer{Resolver: secrets.Resolver{Workspace: b.TempDir(), Environ: os.Environ()}}
	entry := &registry.Entry{Command: "npx", Args: []string{"-y", "notes"}}
	entry.Env = map[string]string{"X_TOKEN": "made-up"}
	for b.Loop() {
		if _, err := preparer.Prepare(b.Context(), entry); err != nil {
			b.Fatal(err)
		}
	}
}
