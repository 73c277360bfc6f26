package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/plugins"
	"toolctl/registry"
)

// runner is a kind of program that takes code, or settings that name code, from its working folder.
type runner struct {
	programs []string
	// only, unless nil, has the arguments of which one must be there for it to do so.
	only []string
	// reads has patterns of the files that it would find there, and inherits those that it also finds further up.
	reads, inherits []string
}

// toolctl is in each row because an agent's entry may be a launcher of any of the others.
var runners = []runner{
	{
		programs: []string{"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno", "toolctl"},
		inherits: []string{"node_modules", "package.json", ".npmrc", ".yarnrc*", "pnpm-workspace.yaml", "bunfig.toml", "deno.json*"},
	},
	{
		programs: []string{"uv", "poetry", "pdm", "pipenv", "toolctl"},
		inherits: []string{"pyproject.toml", "uv.toml", "Pipfile", ".venv", ".python-version"},
	},
	{
		programs: []string{"python", "py", "toolctl"}, only: []string{"-m", "-um", "-c", "run", "serve"},
		reads: []string{"*.py*", "*.so", "*/*.py*", "*/*.so"},
	},
}

// exposure returns a file of the workspace through which the command line would run the workspace's code, or "".
// It looks at every word, so that it sees through cmd /c, sh -c and env.
func exposure(commandLine []string, workspace string) string {
	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(strings.Join(commandLine, " "))) {
		name, _, _ := strings.Cut(filepath.Base(word), ".") // npx.cmd, python3.12
		words = append(words, strings.TrimRight(name, "0123456789"))
	}
	isNamed := func(word string) bool { return slices.Contains(words, word) }
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home) // as the workspace's are
	for _, r := range runners {
		if !slices.ContainsFunc(r.programs, isNamed) || r.only != nil && !slices.ContainsFunc(r.only, isNamed) {
			continue
		}
		// A workspace may be a subfolder of the clone. What is in the home folder itself is the user's own.
		patterns := slices.Concat(r.reads, r.inherits)
		for folder := workspace; folder != home && folder != filepath.Dir(folder); folder, patterns = filepath.Dir(folder), r.inherits {
			for _, pattern := range patterns {
				if found, _ := fs.Glob(os.DirFS(folder), pattern); len(found) > 0 {
					return filepath.Join(folder, found[0])
				}
			}
		}
	}
	return ""
}

// shelter moves one of the user's own servers to an empty folder if, in an untrusted workspace, its command would
// run that workspace's code. doctor starts every server unasked, and calls no tool that could need the project.
func (c *check) shelter() *plugins.Fault {
	target := &c.prepared.Target
	if c.Trusted || c.entry.Layer == registry.Workspace || c.entry.Cwd != "" {
		return nil
	}
	file := exposure(append([]string{target.Command}, target.Args...), target.Dir)
	if file == "" {
		return nil
	}
	// npx also reads the folders further up, so this cannot be in a /tmp that others may write to.
	_ = os.MkdirAll(c.Preparer.StateDir, 0o700) // the next step reports a failure
	empty, err := os.MkdirTemp(c.Preparer.StateDir, "empty-")
	if err != nil {
		return &plugins.Fault{Cause: plugins.CauseFolderMissing, Detail: "cannot make an empty folder: " + err.Error(), Fix: "check that toolctl's state folder can be written"}
	}
	target.Args = slices.Clone(target.Args)
	for i, arg := range target.Args {
		// A folder such as the . of a file server is what the server works on, not what it runs.
		if info, err := os.Stat(filepath.Join(target.Dir, arg)); strings.HasPrefix(arg, ".") && err == nil && info.IsDir() {
			target.Args[i] = filepath.Join(target.Dir, arg)
		}
	}
	target.Dir, target.Env = empty, append(target.Env, "PWD="+empty)
	c.emptyFolder, c.shunned = empty, file
	return nil
}

// noteShelter says where the server ran, since that may be why it failed.
func (c *check) noteShelter() {
	if c.emptyFolder == "" {
		return
	}
	r := &c.result
	r.Detail = strings.TrimPrefix(fmt.Sprintf("%s; it ran in an empty folder, because the workspace is not trusted and its command could run code through %s", r.Detail, c.shunned), "; ")
	if r.Status == Error {
		r.Fix = "if it needs the project's files, run toolctl trust; otherwise " + r.Fix
	}
}
