package exporters

import (
	"slices"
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
}

// helixLanguages is a server's place in the lists of the [[language]] tables.
type helixLanguages struct{}

const helixList = "language-servers"

func helixTables(file *agentFile) (tables []map[string]any) {
	value, _, _ := file.text.Get(splice.Path{"language"})
	items, _ := value.([]any)
	for _, item := range items {
		if table, ok := item.(map[string]any); ok && len(texts(table["name"])) == 1 {
			tables = append(tables, table)
		}
	}
	return tables
}

// namesServer matches an item of a language's list, which is a name or a table with one.
func namesServer(name string) func(any) bool {
	return func(item any) bool {
		table, _ := item.(map[string]any)
		text, _ := item.(string)
		return text == name || table["name"] == name
	}
}

func (helixLanguages) read(file *agentFile, name string) any {
	var languages []string
	for _, table := range helixTables(file) {
		if list, _ := table[helixList].([]any); slices.ContainsFunc(list, namesServer(name)) {
			languages = append(languages, texts(table["name"])...)
		}
	}
	if languages == nil {
		return nil
	}
	return splice.Plain(slices.Compact(slices.Sorted(slices.Values(languages))))
}

func (helixLanguages) write(file *agentFile, name string, value any) error {
	wanted := texts(value)
	for _, table := range helixTables(file) {
		language := texts(table["name"])[0]
		at := splice.Path{"language", language, helixList}
		list, _ := table[helixList].([]any)
		rest := slices.DeleteFunc(slices.Clone(list), namesServer(name))
		var err error
		switch isWanted := slices.Contains(wanted, language); {
		case isWanted == (len(rest) < len(list)):
		case isWanted:
			err = file.text.Set(at, append(list, name))
		case len(rest) > 0:
			err = file.text.Set(at, rest)
		case len(table) > 2:
			err = file.text.Delete(at)
		default:
			err = file.text.Delete(at[:2])
		}
		if err != nil {
			return err
		}
		wanted = slices.DeleteFunc(wanted, func(other string) bool { return other == language })
	}
	for _, language := range wanted {
		table := splice.Object{{Key: "name", Value: language}, {Key: helixList, Value: []string{name}}}
		at, value := splice.Path{"language", language}, any(table)
		if _, found, _ := file.text.Get(at[:1]); !found {
			at, value = at[:1], []any{table}
		}
		if err := file.text.Set(at, value); err != nil {
			return err
		}
	}
	return nil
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

func (neovimLoader) path(file *agentFile) string {
	return strings.TrimSuffix(file.Path, ".json") + ".lua"
}

func (l neovimLoader) read(file *agentFile, _ string) any {
	if script, err := file.plan.Open(l.path(file), "", file.fileOptions()); err == nil && script.Exists() {
		return true
	}
	return nil
}

func (l neovimLoader) write(file *agentFile, _ string, _ any) error {
	script, err := file.plan.Open(l.path(file), "", file.fileOptions())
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
