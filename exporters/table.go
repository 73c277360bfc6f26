package exporters

import (
	"path/filepath"
	"slices"
	"time"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

// Builtin returns the table of agents.
func Builtin() Agents {
	return Agents{
		claude(), claudeDesktop(), codex(), gemini(), qwen(), copilot(), opencode(), cline(), amp(), crush(), vscode(),
		cursor(), windsurf(), devin(), zed(), goose(), kiro(), junie(), continueDev(), eonyx(), indusagi(),
		helix(), neovim(),
	}
}

// What several rows share.
var (
	anyHabit    = splice.Features{BOM: true, Comments: true, TrailingCommas: true, Blank: true}
	jsoncHabits = splice.Features{Comments: true, TrailingCommas: true}

	typedStdio = Shape{Type: "stdio"}
	typedHTTP  = Shape{Type: "http", URL: "url"}
	typedSSE   = Shape{Type: "sse", URL: "url"}
	bareURL    = Shape{URL: "url"}

	disabledTrue = splice.Member{Key: "disabled", Value: true}
	enabledFalse = splice.Member{Key: "enabled", Value: false}
	noArgs       = splice.Object{{Key: "args", Value: []any{}}}

	// loginEndpoints replace a login's discovery, which toolctl cannot do without.
	loginEndpoints = []string{
		"oauth/authServerMetadataUrl", "oauth/authorizationUrl", "oauth/tokenUrl", "oauth/audiences", "oauth/tokenParamName", "oauth_resource",
	}
	googlePrivate = append([]string{"authProviderType", "targetAudience", "targetServiceAccount", "tcp"}, loginEndpoints...)

	timeoutInMilliseconds = Timeout{Key: "timeout", Unit: time.Millisecond}
	timeoutInSeconds      = Timeout{Key: "timeout", Unit: time.Second}

	bracedVariables   = Expansion{Variable: "${%s}", Fallbacks: true, Triggers: []string{"${"}, Reads: bracedNames}
	opencodeVariables = Expansion{Variable: "{env:%s}", Triggers: []string{"{env:", "{file:"}, Reads: opencodeNames}
	shellVariables    = Expansion{Variable: "${%s}", Triggers: []string{"$"}, Reads: dollarNames}
	editorVariables   = Expansion{Variable: "${env:%s}", Workspace: "${workspaceFolder}", Triggers: []string{"${"}, Reads: editorNames}
	// unknownExpansion is for an agent that is not known to expand anything, nor known not to.
	unknownExpansion = Expansion{Triggers: []string{"${"}}
)

// jsonFormat reads comments and trailing commas in every agent's file, so that they are never lost.
func jsonFormat(container string, accepts splice.Features, dialect *MCPDialect) Format {
	return Format{Syntax: splice.JSONC, Container: splice.Path{container}, Accepts: accepts, Dialect: dialect}
}

func inHome(relative string) func(Host) []string {
	return func(h Host) []string { return []string{h.home(relative)} }
}

// inFolder is a file in the folder that the variable names, else in a folder of the home.
func inFolder(variable, folder, file string) func(Host) []string {
	return func(h Host) []string { return []string{under(h.override(variable, h.home(folder)), file)} }
}

// sharedProjectFormat is .mcp.json, which holds only what Claude Code, Copilot CLI, Qwen Code and VS Code read alike.
func sharedProjectFormat() *Format {
	format := jsonFormat("mcpServers", splice.Features{BOM: true, Blank: true}, &MCPDialect{
		Stdio: typedStdio, HTTP: typedHTTP,
		Expands:       Expansion{Variable: "${%s}", In: []string{"args", "env", "headers"}, Triggers: []string{"$"}, Reads: bracedNames},
		HeadersHelper: "headersHelper", Private: loginEndpoints, Own: []string{"timeout", "alwaysLoad"}, Guards: []string{"tools"},
	})
	format.NeedsContainer, format.MayBeFlat = true, true
	return &format
}

func claude() *Agent {
	format := jsonFormat("mcpServers", splice.Features{BOM: true}, &MCPDialect{
		Stdio: typedStdio, HTTP: typedHTTP, SSE: typedSSE,
		CallTimeout:   Timeout{Key: "timeout", Unit: time.Millisecond, Least: time.Second},
		Expands:       bracedVariables,
		HeadersHelper: "headersHelper", Private: loginEndpoints, Own: []string{"alwaysLoad"},
	})
	format.Projects = "projects"
	format.Elsewhere = func(workspace string) []splice.Path {
		return []splice.Path{format.projectContainer(filepath.ToSlash(workspace))}
	}
	return &Agent{ID: "claude", Name: "Claude Code", Evidence: Connected, Program: "claude", Folder: ".claude", Runtime: Runtime{StartLimit: 30 * time.Second}, LSP: claudeLSP(), MCP: &Home{
		Format: format, User: inFolder("CLAUDE_CONFIG_DIR", "", ".claude.json"), UserLock: txn.LockMkdir,
		ProjectFormat: sharedProjectFormat(), Project: []string{".mcp.json"},
		AfterProject: "trust the folder and approve each server when it asks",
		Check:        checkSharedFile, Rules: claudeRules,
	}}
}

func claudeDesktop() *Agent {
	const file = "Claude/claude_desktop_config.json"
	return &Agent{ID: "claude-desktop", Name: "Claude Desktop", Evidence: ReadAbout, Runtime: Runtime{Desktop: true, Passes: sdkPasses}, MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{LikelyCwd: "cwd", Expands: unknownExpansion}),
		User: func(h Host) []string {
			var paths []string
			if h.OS == "windows" { // the packaged app reads a copy of its own
				for _, folder := range matching(h.localAppData("Packages"), "Claude_*") {
					paths = append(paths, under(folder, "LocalCache/Roaming/"+file))
				}
			}
			return append(paths, h.desktop(file))
		},
		Installs:  true,
		AfterUser: "quit it and start it again; a running app may write its old list back, which toolctl status would show",
	}}
}

func codex() *Agent {
	return &Agent{ID: "codex", Name: "Codex", Evidence: Connected, Program: "codex", Runtime: Runtime{StartLimit: 10 * time.Second, Passes: codexPasses, NoFallback: anyEntry}, MCP: &Home{
		Format: Format{Syntax: splice.TOML, Container: splice.Path{"mcp_servers"}, Accepts: anyHabit, Dialect: &MCPDialect{
			HTTP: bareURL, Headers: "http_headers", Cwd: "cwd",
			StartupTimeout: Timeout{Key: "startup_timeout_sec", Unit: time.Second, Fractions: true},
			CallTimeout:    Timeout{Key: "tool_timeout_sec", Unit: time.Second, Fractions: true},
			Off:            enabledFalse, Allow: "enabled_tools", Deny: "disabled_tools",
			Variables: codexVariables{}, Layouts: codexLayouts,
			StdioOnly:  []string{"env_vars"},
			RemoteOnly: []string{"bearer_token_env_var", "env_http_headers", "http_headers_helper_env_vars", "oauth_resource"},
			Bearer:     "bearer_token", HeadersHelper: "http_headers_helper",
			Private: append([]string{"experimental_environment", "environment_id"}, loginEndpoints...),
			Own:     []string{"required", "supports_parallel_tool_calls", "http_headers_helper_env_vars"},
			Guards:  []string{"default_tools_approval_mode", "tools"},
		}},
		User: inFolder("CODEX_HOME", ".codex", "config.toml"), Project: []string{".codex/config.toml"},
		AfterProject: "trust the folder when it asks; until then it ignores the file",
		Check:        checkCodex, Merges: true, KnownProjects: "projects",
	}}
}

func gemini() *Agent {
	const trust = "it starts servers only in a folder that you have trusted"
	return &Agent{ID: "gemini", Name: "Gemini CLI", Evidence: Connected, Program: "gemini", Runtime: Runtime{Passes: geminiPasses, NoFallback: namesTransport}, MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{Comments: true}, &MCPDialect{
			HTTP: typedHTTP, SSE: typedSSE, Cwd: "cwd", CallTimeout: callsAndStart("timeout", 10*time.Minute),
			Allow: "includeTools", Deny: "excludeTools", Expands: shellVariables,
			Variables: geminiVariables{}, DropsEnv: loaderVariables, RemoteOnly: []string{"httpUrl"},
			Private: googlePrivate, Own: []string{"trust"},
		}),
		User: inFolder("GEMINI_CLI_HOME", "", ".gemini/settings.json"), Project: []string{".gemini/settings.json"},
		AfterUser: trust, AfterProject: trust + ", and reads the project's file only when started in its root",
		Rules: geminiRules,
	}}
}

func qwen() *Agent {
	return &Agent{ID: "qwen", Name: "Qwen Code", Evidence: Connected, Program: "qwen", Runtime: Runtime{NoFallback: anyEntry}, LSP: qwenLSP(), MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{BOM: true, Comments: true}, &MCPDialect{
			HTTP: Shape{URL: "httpUrl"}, SSE: bareURL, Cwd: "cwd",
			StartupTimeout: Timeout{Key: "discoveryTimeoutMs", Unit: time.Millisecond}, CallTimeout: timeoutInMilliseconds,
			Allow: "includeTools", Deny: "excludeTools", Expands: shellVariables, Private: googlePrivate, Own: []string{"trust"},
		}),
		User: inFolder("QWEN_HOME", ".qwen", "settings.json"), Project: []string{".qwen/settings.json"},
		AfterProject: "run qwen mcp approve NAME for each server that was added or changed",
		Rules:        qwenRules,
	}}
}

func copilot() *Agent {
	format := jsonFormat("mcpServers", splice.Features{BOM: true, Comments: true, TrailingCommas: true}, &MCPDialect{
		Stdio: Shape{Type: "local"}, HTTP: typedHTTP, SSE: typedSSE, Cwd: "cwd", CallTimeout: timeoutInMilliseconds,
		Off: disabledTrue, Allow: "tools", Expands: shellVariables,
		Defaults: splice.Object{{Key: "tools", Value: []any{"*"}}}, StdioDefaults: noArgs,
	})
	format.NeedsContainer = true
	return &Agent{ID: "copilot", Name: "Copilot CLI", Evidence: Connected, Program: "copilot", LSP: copilotLSP(), MCP: &Home{
		Format: format, User: inFolder("COPILOT_HOME", ".copilot", "mcp-config.json"), UserLock: txn.LockSiblingFlock,
		ProjectFormat: sharedProjectFormat(), Project: []string{".mcp.json", ".github/mcp.json"},
		AfterProject: "trust the folder when it asks; until then it ignores the file",
		Check:        checkSharedFile, Rules: copilotRules,
	}}
}

func opencode() *Agent {
	remote := Shape{Type: "remote", URL: "url"}
	format := jsonFormat("mcp", anyHabit, &MCPDialect{
		Argv: true, Env: "environment", Cwd: "cwd", Stdio: Shape{Type: "local"}, HTTP: remote, SSE: remote,
		CallTimeout: callsAndStart("timeout", 30*time.Second), Off: enabledFalse, Layouts: opencodeLayouts,
		Expands: opencodeVariables,
	})
	format.Elsewhere = func(string) []splice.Path { return []splice.Path{{"mcp", "servers"}} }
	mcp := &Home{
		Format: format,
		User: func(h Host) []string {
			paths := []string{h.xdg("opencode/opencode.json"), h.xdg("opencode/opencode.jsonc"), h.xdg("opencode/config.json")}
			if extra := h.override("OPENCODE_CONFIG", ""); extra != "" && !slices.Contains(paths, extra) {
				return append([]string{extra}, paths...)
			}
			return paths
		},
		Project: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		Check:   checkOpencode, Rules: opencodeRules, Merges: true,
	}
	return &Agent{ID: "opencode", Name: "opencode", Evidence: Connected, Program: "opencode", MCP: mcp, LSP: opencodeLSP(mcp)}
}

func cline() *Agent {
	const file = "settings/cline_mcp_settings.json"
	return &Agent{ID: "cline", Name: "Cline", Evidence: Loaded, Program: "cline", Folder: ".cline", MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{
			HTTP: Shape{Type: "streamableHttp", URL: "url"}, SSE: typedSSE, Bare: registry.TransportSSE, Cwd: "cwd",
			CallTimeout: timeoutInSeconds, Off: disabledTrue, Expands: unknownExpansion, Layouts: clineLayouts,
			Own: []string{"autoApprove", "alwaysAllow"},
		}),
		User: func(h Host) []string {
			return []string{
				h.override("CLINE_MCP_SETTINGS_PATH", under(h.override("CLINE_DATA_DIR", h.home(".cline/data")), file)),
				h.desktop("Code/User/globalStorage/saoudrizwan.claude-dev/" + file),
			}
		},
		Installs: true, UserLock: txn.LockOwnerFolder,
	}}
}

func amp() *Agent {
	return &Agent{ID: "amp", Name: "Amp", Evidence: ReadAbout, MCP: &Home{
		Format: jsonFormat("amp.mcpServers", jsoncHabits, &MCPDialect{
			HTTP: bareURL, Bare: byPath, LikelyOff: disabledTrue, LikelyCwd: "cwd", Allow: "includeTools",
			Expands: Expansion{Triggers: []string{"${"}, Reads: bracedNames},
		}),
		User: func(h Host) []string {
			if file := h.override("AMP_SETTINGS_FILE", ""); file != "" {
				return []string{file}
			}
			paths := []string{h.xdg("amp/settings.json"), h.xdg("amp/settings.jsonc")}
			if h.OS == "windows" {
				paths = append(paths, h.appData("amp/settings.json"))
			}
			return paths
		},
		Project: []string{".amp/settings.json", ".amp/settings.jsonc"}, AfterProject: "run amp mcp approve NAME for each server",
		Rules: ampRules,
	}}
}

func crush() *Agent {
	mcp := &Home{
		Format: jsonFormat("mcp", splice.Features{Blank: true}, &MCPDialect{
			Stdio: typedStdio, HTTP: typedHTTP, SSE: typedSSE, StartupTimeout: timeoutInSeconds,
			Off: disabledTrue, Allow: "enabled_tools", EmptyAllowsAll: true, Deny: "disabled_tools", Expands: crushVariables,
		}),
		User: func(h Host) []string {
			return []string{under(h.override("CRUSH_GLOBAL_CONFIG", h.xdg("crush")), "crush.json")}
		},
		Project: []string{".crush.json", "crush.json"}, UserLock: txn.LockFileFlock, Check: checkCrush,
		Rules: crushRules, Merges: true,
	}
	return &Agent{ID: "crush", Name: "Crush", Evidence: ReadAbout, Program: "crush", Runtime: Runtime{StartLimit: 10 * time.Second}, MCP: mcp, LSP: crushLSP(mcp)}
}

func vscode() *Agent {
	return &Agent{ID: "vscode", Name: "VS Code", Evidence: ReadAbout, Program: "code", MCP: &Home{
		Format: jsonFormat("servers", jsoncHabits, &MCPDialect{
			Stdio: typedStdio, HTTP: typedHTTP, SSE: typedSSE, Cwd: "cwd", Expands: editorVariables,
			StdioOnly: []string{"envFile", "sandboxEnabled"}, Private: []string{"envFile"},
			Own: []string{"dev", "gallery", "version", "sandbox"}, Guards: []string{"sandboxEnabled"},
		}),
		User: func(h Host) []string {
			return []string{h.desktop("Code/User/mcp.json"), h.desktop("Code - Insiders/User/mcp.json")}
		},
		Installs: true, Project: []string{".vscode/mcp.json"},
		AfterUser: "this is the default profile's file; other profiles have their own", AfterProject: "trust the workspace when it asks",
	}}
}

func cursor() *Agent {
	return &Agent{ID: "cursor", Name: "Cursor", Evidence: ReadAbout, Program: "cursor", MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{
			HTTP: bareURL, SSE: bareURL, Bare: byPath, LikelyOff: disabledTrue, LikelyCwd: "cwd", SplitsCommand: true,
			Expands: editorVariables, StdioOnly: []string{"envFile"}, Private: []string{"envFile"},
		}),
		User: inHome(".cursor/mcp.json"), Project: []string{".cursor/mcp.json"},
	}}
}

func windsurf() *Agent {
	remote := Shape{URL: "serverUrl"}
	return &Agent{ID: "windsurf", Name: "Windsurf Cascade", Evidence: ReadAbout, Program: "windsurf", MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{
			HTTP: remote, SSE: remote, Bare: byPath, LikelyOff: disabledTrue, LikelyCwd: "cwd", RemoteOnly: []string{"url"},
			Own: []string{"alwaysAllow"}, Guards: []string{"disabledTools"},
			Expands: Expansion{Variable: "${env:%s}", Triggers: []string{"${"}, Reads: editorNames},
		}),
		User: func(h Host) []string {
			return []string{h.home(".codeium/windsurf/mcp_config.json"), h.home(".codeium/mcp_config.json")}
		},
		AfterUser: "refresh its list of servers, or restart it",
	}}
}

func devin() *Agent {
	const file = "devin/mcp_config.json"
	return &Agent{ID: "devin", Name: "Devin", Evidence: ReadAbout, Program: "devin", MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{
			TypeKey: "transport", HTTP: typedHTTP, SSE: typedSSE, Off: disabledTrue, Deny: "disabledTools", LikelyCwd: "cwd",
			Expands: Expansion{Triggers: []string{"${"}, Reads: editorNames},
		}),
		User: func(h Host) []string {
			return []string{h.byOS(h.home(".config/"+file), h.home(".config/"+file), h.appData(file))}
		},
		Project: []string{".devin/mcp_config.json"}, Check: checkDevin,
	}}
}

func zed() *Agent {
	return &Agent{ID: "zed", Name: "Zed", Evidence: ReadAbout, MCP: &Home{
		Format: jsonFormat("context_servers", jsoncHabits, &MCPDialect{
			HTTP: bareURL, CallTimeout: timeoutInSeconds, Off: enabledFalse, StdioDefaults: noArgs, Layouts: zedLayouts,
			Own: []string{"source", "settings", "remote"},
		}),
		User: func(h Host) []string {
			return []string{h.byOS(h.xdg("zed/settings.json"), h.home(".config/zed/settings.json"), h.appData("Zed/settings.json"))}
		},
		Project: []string{".zed/settings.json"}, AfterProject: "trust the worktree when it asks", Rules: zedRules,
	}}
}

func goose() *Agent {
	return &Agent{ID: "goose", Name: "Goose", Evidence: ReadAbout, MCP: &Home{
		Format: Format{Syntax: splice.YAML, Container: splice.Path{"extensions"}, Accepts: anyHabit, Dialect: &MCPDialect{
			NameKey: "name", Command: "cmd", Env: "envs", Cwd: "cwd", Stdio: typedStdio, HTTP: Shape{Type: "streamable_http", URL: "uri"},
			CallTimeout: timeoutInSeconds, Off: enabledFalse, Allow: "available_tools", EmptyAllowsAll: true,
			// Some versions skip a remote entry that has no description.
			Defaults: splice.Object{{Key: "enabled", Value: true}}, StdioDefaults: noArgs, RemoteDefaults: splice.Object{{Key: "description", Value: ""}},
			Expands:  Expansion{Triggers: []string{"$"}, In: []string{"url", "headers", "cwd"}, OnlyIn: true},
			DropsEnv: loaderVariables, Variables: gooseVariables{}, Own: []string{"bundled", "display_name"},
		}},
		User: func(h Host) []string {
			return []string{h.byOS(h.xdg("goose/config.yaml"), h.home(".config/goose/config.yaml"), h.appData("Block/goose/config/config.yaml"))}
		},
	}}
}

func kiro() *Agent {
	const file = ".kiro/settings/mcp.json"
	return &Agent{ID: "kiro", Name: "Kiro", Evidence: ReadAbout, Program: "kiro", Folder: ".kiro", MCP: &Home{
		// Its variables work only once approved, and not in its CLI, so none are written.
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{
			HTTP: bareURL, Bare: byPath, CallTimeout: timeoutInMilliseconds, Off: disabledTrue, Deny: "disabledTools",
			LikelyCwd: "cwd", Own: []string{"autoApprove"}, Expands: Expansion{Triggers: []string{"${"}, Reads: bracedNames},
		}),
		User: inHome(file), Project: []string{file},
	}}
}

func junie() *Agent {
	const file = ".junie/mcp/mcp.json"
	return &Agent{ID: "junie", Name: "Junie", Evidence: ReadAbout, Program: "junie", Folder: ".junie", MCP: &Home{
		Format: jsonFormat("mcpServers", splice.Features{}, &MCPDialect{HTTP: bareURL, Bare: byPath, LikelyCwd: "cwd", Expands: unknownExpansion}),
		User:   inHome(file), Project: []string{file},
	}}
}

func continueDev() *Agent {
	return &Agent{ID: "continue", Name: "Continue", Evidence: ReadAbout, Runtime: Runtime{Passes: sdkPasses}, MCP: &Home{
		Format: Format{
			Syntax: splice.YAML, Container: splice.Path{"mcpServers"}, List: true, Accepts: anyHabit,
			Header: splice.Object{{Key: "name", Value: programName}, {Key: "version", Value: "1.0.0"}, {Key: "schema", Value: "v1"}},
			Dialect: &MCPDialect{
				HTTP: Shape{Type: "streamable-http", URL: "url"}, SSE: typedSSE, Headers: "requestOptions/headers", Cwd: "cwd",
				CallTimeout: callsAndStart("connectionTimeout", 20*time.Second), Bearer: "apiKey",
				RemoteOnly: []string{"requestOptions"}, Own: []string{"serverName", "faviconUrl", "requestOptions/timeout"},
				Private: []string{"requestOptions/caBundlePath", "requestOptions/clientCertificate", "requestOptions/proxy", "requestOptions/verifySsl"},
				Expands: Expansion{Triggers: []string{"${"}, Reads: continueNames},
			},
		},
		User:    inHome(".continue/config.yaml"),
		Project: []string{".continue/mcpServers/toolctl.yaml", ".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml"},
		OwnFile: true, Check: checkContinue,
	}}
}

func eonyx() *Agent {
	format := jsonFormat("mcp", splice.Features{}, &MCPDialect{
		SSE: bareURL, Bare: registry.TransportSSE,
		Expands: Expansion{Variable: "${%s}", In: []string{"headers"}, OnlyIn: true, Triggers: []string{"$"}, Reads: dollarNames},
	})
	format.List = true
	return &Agent{ID: "eonyx", Name: "EONYX", Evidence: ReadAbout, MCP: &Home{
		Format: format,
		User: func(h Host) []string {
			const file = "eonyx/eonyx.json"
			return []string{h.override("EONYX_GLOBAL_CONFIG", h.byOS(h.xdg(file), h.xdg(file), h.localAppData(file)))}
		},
		Project: eonyxProjectFiles, Check: checkEonyx,
	}}
}

func indusagi() *Agent {
	return &Agent{ID: "indusagi", Name: "indusagi", Evidence: ReadAbout, Program: "indusagi", Folder: ".indusvx", MCP: &Home{
		// Its builds disagree on what a url means, so remote servers go through the launcher.
		Format: jsonFormat("servers", splice.Features{}, &MCPDialect{Bare: byPath, LikelyCwd: "cwd", Expands: unknownExpansion}),
		User: func(h Host) []string {
			return []string{h.xdg("indusvx/mcp.json"), h.home(".indusvx/agent/mcp.json"), h.home(".indusvx/agent/mcp-servers.json"), h.home(".indusagi/mcp-servers.json")}
		},
		Project: []string{".indusvx/mcp.json"}, AfterProject: "its Python CLI attaches servers only when started with --mcp .",
	}}
}
