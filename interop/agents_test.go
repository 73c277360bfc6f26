//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"
)

// TestAskingAgents checks the checks, on files that toolctl did not write: each must see a user's and a
// project's server, and must not mistake a broken one for connected.
func TestAskingAgents(t *testing.T) {
	type dialect struct{ file, separator, entry string }
	common := dialect{`{"mcpServers": {%s}}`, ",", `%q: {"command": %q, "args": []}`}
	for _, agent := range []struct {
		id, userFile, projectFile string
		dialect
	}{
		{"claude", ".claude.json", ".mcp.json", common},
		{"codex", ".codex/config.toml", ".codex/config.toml", dialect{"%s", "\n", "[mcp_servers.%s]\ncommand = %q\n"}},
		{"copilot", ".copilot/mcp-config.json", ".mcp.json", common},
		{"gemini", ".gemini/settings.json", ".gemini/settings.json", common},
		{"opencode", ".config/opencode/opencode.json", "opencode.json", dialect{`{"mcp": {%s}}`, ",", `%q: {"type": "local", "command": [%q]}`}},
		{"qwen", ".qwen/settings.json", ".qwen/settings.json", common},
	} {
		t.Run(agent.id, func(t *testing.T) {
			t.Parallel()
			home := NewHome(t, bin)
			write := func(name string, entries ...string) {
				check(t, home.Write(name, fmt.Sprintf(agent.file, strings.Join(entries, agent.separator))))
			}
			write(agent.userFile, fmt.Sprintf(agent.entry, "mine", "stub-server"), fmt.Sprintf(agent.entry, "broken", "false"))
			write("project/"+agent.projectFile, fmt.Sprintf(agent.entry, "shared", "stub-server"))
			wantConnected(t, home, agent.id, "mine", "shared")
		})
	}
	t.Run("cline", func(t *testing.T) {
		t.Parallel()
		home := NewHome(t, bin)
		check(t, home.Write(".cline/data/settings/cline_mcp_settings.json",
			`{"mcpServers": {"mine": {"command": "stub-server"}, "off": {"command": "stub-server", "disabled": true}}}`))
		wantConnected(t, home, "cline", "mine")
	})
}
