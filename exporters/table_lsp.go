package exporters

import (
	"cmp"
	"path/filepath"
	"time"

	"toolctl/internal/splice"
)

// The rows for agents' own support of language servers, and for the editors that take nothing else.

const lspPlugin = "toolctl-lsp"

func lspFormat(container splice.Path, accepts splice.Features, dialect *LSPDialect) Format {
	return Format{Syntax: splice.JSONC, Container: container, Accepts: accepts, Dialect: dialect}
}

// claudeLSP is a plugin of our own, since only plugins bring language servers.
func claudeLSP() *Home {
	format := func(name string) *Format {
		format := lspFormat(splice.Path{"lspServers"}, splice.Features{}, &LSPDialect{
			Files: extensionMap("extensionToLanguage"), Options: "initializationOptions", Settings: "settings", Expands: bracedVariables,
			Own:            []string{"transport", "workspaceFolder", "shutdownTimeout", "restartOnCrash", "maxRestarts", "diagnostics"},
			StartupTimeout: Timeout{Key: "startupTimeout", Unit: time.Millisecond}, CallTimeout: Timeout{Key: "requestTimeout", Unit: time.Millisecond},
		})
		format.Header = splice.Object{{Key: "name", Value: name}, {Key: "version", Value: "1.0.0"}, {Key: "description", Value: "Language servers exported by toolctl"}}
		return &format
	}
	const manifest, projectPlugin = "/.claude-plugin/plugin.json", "toolctl-project-lsp"
	return &Home{
		Format: *format(lspPlugin), User: inFolder("CLAUDE_CONFIG_DIR", ".claude", "skills/"+lspPlugin+manifest),
		ProjectFormat: format(projectPlugin), Project: []string{".claude/skills/" + projectPlugin + manifest},
		AfterProject: "it finds the project's language servers only when started in the trusted root",
	}
}

func copilotLSP() *Home {
	return &Home{
		Format: lspFormat(splice.Path{"lspServers"}, splice.Features{}, &LSPDialect{
			Files: extensionMap("fileExtensions"), Options: "initializationOptions", Defaults: noArgs,
			CallTimeout: Timeout{Key: "requestTimeoutMs", Unit: time.Millisecond},
			Expands:     Expansion{Variable: "${%s}", In: []string{"env"}, Triggers: []string{"$"}, Reads: dollarNames},
		}),
		User: inFolder("COPILOT_HOME", ".copilot", "lsp-config.json"), Project: []string{".github/lsp.json"},
	}
}

// beside is a second container in the files that hold the agent's MCP servers.
func (h *Home) beside(container string, dialect *LSPDialect) *Home {
	return &Home{Format: lspFormat(splice.Path{container}, h.Accepts, dialect), User: h.User, Project: h.Project, UserLock: h.UserLock}
}

func opencodeLSP(mcp *Home) *Home {
	home := mcp.beside("lsp", &LSPDialect{
		Argv: true, Files: extensionList("extensions", "."), Options: "initialization", Settings: "initialization",
		Off: disabledTrue, Expands: opencodeVariables,
	})
	home.MayBeSwitch = true
	return home
}

func crushLSP(mcp *Home) *Home {
	home := mcp.beside("lsp", &LSPDialect{
		Files: extensionList("filetypes", ""), Options: "init_options", Settings: "options", RootMarkers: "root_markers",
		StartupTimeout: timeoutInSeconds, Off: disabledTrue, Expands: crushVariables,
	})
	home.Check = checkCrush
	return home
}

// qwenLSP has no user's file. Its keys are meant as language ids, but any name works beside extensionToLanguage.
func qwenLSP() *Home {
	return &Home{
		Format: lspFormat(nil, splice.Features{}, &LSPDialect{
			Files: extensionMap("extensionToLanguage"), Options: "initializationOptions", Settings: "settings",
			StartupTimeout: Timeout{Key: "startupTimeout", Unit: time.Millisecond}, Expands: unknownExpansion,
		}),
		Project: []string{".lsp.json"}, AfterProject: "start it with --experimental-lsp, in a trusted folder",
	}
}

func helix() *Agent {
	names := map[string]string{"typescriptreact": "tsx", "javascriptreact": "jsx", "csharp": "c-sharp", "shellscript": "bash", "terraform": "hcl", "proto": "protobuf", "objective-c": ""}
	return &Agent{ID: "helix", Name: "Helix", Evidence: Loaded, Program: "hx", LSP: &Home{
		Format: Format{
			Syntax: splice.TOML, Container: splice.Path{"language-server"}, Accepts: anyHabit, Annex: helixLanguages{},
			Dialect: &LSPDialect{Env: "environment", Files: languageList(annexKey, names), Options: "config", Settings: "config", CallTimeout: timeoutInSeconds},
		},
		User: func(h Host) []string {
			const file = "helix/languages.toml"
			return []string{h.byOS(h.xdg(file), h.xdg(file), h.appData(file))}
		},
		Project: []string{".helix/languages.toml"},
	}}
}

// neovim gets data beside a fixed script that loads it, so that no text of a definition becomes code.
func neovim() *Agent {
	names := map[string]string{"shellscript": "sh", "csharp": "cs", "objective-c": "objc", "latex": "tex", "powershell": "ps1"}
	format := lspFormat(splice.Path{"servers"}, splice.Features{}, &LSPDialect{
		Command: "cmd", Argv: true, Env: "cmd_env", Files: languageList("filetypes", names),
		Options: "init_options", Settings: "settings", RootMarkers: "root_markers", Extra: splice.Object{{Key: annexKey, Value: true}},
		Defaults: splice.Object{{Key: "root_markers", Value: []any{".git"}}},
	})
	format.Annex = neovimLoader{}
	return &Agent{ID: "neovim", Name: "Neovim", Evidence: Connected, Program: "nvim", Folder: ".config/nvim", LSP: &Home{
		Format: format,
		User: func(h Host) []string {
			base := h.override("XDG_CONFIG_HOME", h.byOS(h.xdg(""), h.xdg(""), h.localAppData("")))
			return []string{filepath.Join(base, cmp.Or(h.Getenv("NVIM_APPNAME"), "nvim"), "plugin", lspPlugin+".json")}
		},
		AfterUser: "this needs Neovim 0.11 or later",
	}}
}
