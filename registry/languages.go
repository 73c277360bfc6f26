package registry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/cmdline"
)

// language is an LSP language identifier with its usual file extensions.
type language struct {
	id         string
	extensions []string
}

// An extension that two languages share belongs to the first.
var languages = []language{
	{"typescript", []string{".ts", ".mts", ".cts"}}, {"typescriptreact", []string{".tsx"}},
	{"javascript", []string{".js", ".mjs", ".cjs"}}, {"javascriptreact", []string{".jsx"}},
	{"go", []string{".go"}}, {"python", []string{".py", ".pyi"}}, {"rust", []string{".rs"}},
	{"c", []string{".c", ".h"}}, {"cpp", []string{".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx", ".h"}},
	{"objective-c", []string{".m"}}, {"csharp", []string{".cs"}}, {"fsharp", []string{".fs", ".fsi", ".fsx"}},
	{"java", []string{".java"}}, {"kotlin", []string{".kt", ".kts"}}, {"scala", []string{".scala", ".sc"}},
	{"swift", []string{".swift"}}, {"dart", []string{".dart"}}, {"ruby", []string{".rb", ".rake"}}, {"php", []string{".php"}},
	{"lua", []string{".lua"}}, {"perl", []string{".pl", ".pm"}}, {"r", []string{".r"}}, {"julia", []string{".jl"}},
	{"elixir", []string{".ex", ".exs"}}, {"erlang", []string{".erl", ".hrl"}}, {"haskell", []string{".hs"}},
	{"ocaml", []string{".ml", ".mli"}}, {"clojure", []string{".clj", ".cljs", ".cljc"}}, {"zig", []string{".zig"}},
	{"nix", []string{".nix"}}, {"shellscript", []string{".sh", ".bash"}}, {"powershell", []string{".ps1", ".psm1"}},
	{"json", []string{".json"}}, {"jsonc", []string{".jsonc"}}, {"yaml", []string{".yaml", ".yml"}}, {"toml", []string{".toml"}},
	{"xml", []string{".xml"}}, {"html", []string{".html", ".htm"}}, {"css", []string{".css"}}, {"scss", []string{".scss"}},
	{"less", []string{".less"}}, {"vue", []string{".vue"}}, {"svelte", []string{".svelte"}}, {"astro", []string{".astro"}},
	{"markdown", []string{".md"}}, {"latex", []string{".tex"}}, {"sql", []string{".sql"}}, {"graphql", []string{".graphql", ".gql"}},
	{"terraform", []string{".tf"}}, {"proto", []string{".proto"}},
}

// ExtensionsOf lists the usual extensions of a language, with their dots. It is nil for an unknown one.
func ExtensionsOf(id string) []string {
	if i := slices.IndexFunc(languages, func(l language) bool { return l.id == id }); i >= 0 {
		return languages[i].extensions
	}
	return nil
}

// LanguageOf is the usual language of a file, or "".
func LanguageOf(path string) string {
	extension := strings.ToLower(filepath.Ext(path))
	if i := slices.IndexFunc(languages, func(l language) bool { return slices.Contains(l.extensions, extension) }); i >= 0 {
		return languages[i].id
	}
	return ""
}

// LanguagesServedBy lists the languages of a well-known language server. It is nil for any other program.
func LanguagesServedBy(command string) []string {
	switch cmdline.Program(command) {
	case "typescript-language-server", "vtsls":
		return []string{"typescript", "typescriptreact", "javascript", "javascriptreact"}
	case "gopls":
		return []string{"go"}
	case "pyright-langserver", "basedpyright-langserver", "pylsp":
		return []string{"python"}
	case "rust-analyzer":
		return []string{"rust"}
	case "clangd":
		return []string{"c", "cpp"}
	case "lua-language-server":
		return []string{"lua"}
	case "bash-language-server":
		return []string{"shellscript"}
	case "nil", "nixd":
		return []string{"nix"}
	case "zls":
		return []string{"zig"}
	}
	return nil
}

// FileTypes maps each extension that an LSP profile serves, in lower case and with its dot, to its language.
// Extensions that the profile lists replace those of its languages.
func (e *Entry) FileTypes() map[string]string {
	types := map[string]string{}
	for _, id := range slices.Backward(e.Languages) {
		for _, extension := range ExtensionsOf(id) {
			types[extension] = id
		}
	}
	if len(e.Extensions) == 0 {
		return types
	}
	listed := map[string]string{}
	for _, extension := range e.Extensions {
		extension = strings.ToLower(extension)
		// .tsx is typescriptreact even where the profile names only typescript.
		id := cmp.Or(types[extension], LanguageOf(extension))
		switch isFamily := slices.ContainsFunc(e.Languages, func(named string) bool { return strings.HasPrefix(id, named) }); {
		case len(e.Languages) > 0 && !isFamily && (id == "" || ExtensionsOf(e.Languages[0]) == nil):
			id = e.Languages[0]
		case id == "":
			id = extension[1:]
		}
		listed[extension] = id
	}
	return listed
}
