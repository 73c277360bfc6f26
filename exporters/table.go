package exporters

import (
	"path/filepath"
	"time"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
)

// Builtin returns the table of agents.
func Builtin() Agents { return Agents{claude(), codex()} }

var anyHabit = splice.Features{BOM: true, Comments: true, TrailingCommas: true, Blank: true}

func claude() *Agent {
	return &Agent{ID: "claude", Name: "Claude Code", MCP: &Home{
		User: func(h Host) []string {
			return []string{filepath.Join(h.dir("CLAUDE_CONFIG_DIR", h.Home), ".claude.json")}
		},
		Project:      []string{".mcp.json"},
		UserLock:     txn.LockMkdir,
		AfterProject: "trust the folder and approve each server when it asks",
		Format: Format{Syntax: splice.JSONC, Container: splice.Path{"mcpServers"}, Accepts: splice.Features{BOM: true}, Dialect: &MCPDialect{
			Stdio: Shape{Type: "stdio"}, HTTP: Shape{Type: "http", URL: "url"}, SSE: Shape{Type: "sse", URL: "url"},
			CallTimeout: Timeout{Key: "timeout", Unit: time.Millisecond, Least: time.Second},
			Expands:     Expansion{Variable: "${%s}", Triggers: []string{"${"}},
			RemoteOnly:  []string{"headersHelper", "oauth"},
		}},
	}}
}

func codex() *Agent {
	return &Agent{ID: "codex", Name: "Codex", MCP: &Home{
		User: func(h Host) []string {
			return []string{filepath.Join(h.dir("CODEX_HOME", h.home(".codex")), "config.toml")}
		},
		Project:      []string{".codex/config.toml"},
		AfterProject: "trust the folder when it asks; until then it ignores the file",
		Format: Format{Syntax: splice.TOML, Container: splice.Path{"mcp_servers"}, Accepts: anyHabit, Dialect: &MCPDialect{
			HTTP: Shape{URL: "url"}, Headers: "http_headers", Cwd: "cwd",
			StartupTimeout: Timeout{Key: "startup_timeout_sec", Unit: time.Second, Fractions: true},
			CallTimeout:    Timeout{Key: "tool_timeout_sec", Unit: time.Second, Fractions: true},
			Off:            splice.Member{Key: "enabled", Value: false},
			Allow:          "enabled_tools", Deny: "disabled_tools",
			Variables:  codexVariables{},
			StdioOnly:  []string{"env_vars"},
			RemoteOnly: []string{"bearer_token_env_var", "env_http_headers", "http_headers_helper", "http_headers_helper_env_vars", "oauth_resource", "scopes"},
		}},
	}}
}
