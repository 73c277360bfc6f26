package exporters

import (
	"strings"

	"toolctl/internal/splice"
)

// annexKey is the field of an entry that its Annex keeps elsewhere.
const annexKey = "(annex)"

// Annex is a part of an entry that stands outside it, and without which the agent would not use it.
// It appears as one more field, so that it is written, compared and removed with the rest.
type Annex interface {
	read(file *agentFile, name string) any
	// write with a nil value removes it.
	write(file *agentFile, name string, value any) error
	// print returns what the entries need beside them in a file that holds nothing else: more of that file's
	// members, and other files.
	print(target Target, entries splice.Object) (splice.Object, []Text)
}

// neovimLoader is the script beside the data, which is there as long as any server is.
type neovimLoader struct{}

const neovimScript = `-- Written by toolctl. It enables the language servers in the .json file beside it.
local path = debug.getinfo(1, "S").source:sub(2):gsub("%.lua$", ".json")
if vim.lsp.config and vim.uv.fs_stat(path) then
  for name, config in pairs(vim.json.decode(table.concat(vim.fn.readfile(path), "\n")).servers or {}) do
    vim.lsp.config(name, config)
    vim.lsp.enable(name)
  end
end
`

func (neovimLoader) path(target Target) string {
	return strings.TrimSuffix(target.Path, ".json") + ".lua"
}

func (l neovimLoader) read(file *agentFile, _ string) any {
	if script, err := file.plan.Open(l.path(file.Target), "", file.fileOptions()); err == nil && script.Exists() {
		return true
	}
	return nil
}

func (l neovimLoader) write(file *agentFile, _ string, _ any) error {
	script, err := file.plan.Open(l.path(file.Target), "", file.fileOptions())
	if err != nil {
		return err
	}
	if servers, _ := file.text.Keys(file.Container); len(servers) > 0 {
		script.Replace([]byte(neovimScript))
	} else if script.Exists() {
		script.Remove()
		script.PruneDirs(file.scaffold.NewDirs)
	}
	return nil
}

func (l neovimLoader) print(target Target, _ splice.Object) (splice.Object, []Text) {
	return nil, []Text{{l.path(target), neovimScript}}
}
