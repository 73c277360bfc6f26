//go:build interop

package interop

import (
	"slices"
	"testing"

	"toolctl/internal/testkit"
)

// TestAgentsConnectToTheGateway starts each agent on a gateway that has no list cached, and two broken servers.
func TestAgentsConnectToTheGateway(t *testing.T) {
	stub := testkit.Executable(bin, "stub-server")
	for _, agent := range []string{"codex", "claude", "gemini", "opencode"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			home := NewHome(t, bin)
			for name, command := range map[string][]string{
				"everything": {"mcp-server-everything"},
				"memory":     {"mcp-server-memory"},
				"files":      {"mcp-server-filesystem", home.Project},
				"crashing":   {stub, "--exit", "3"},
				"hung":       {stub, "--hang"},
			} {
				toolctl(t, home, "", append([]string{"add", name, "--"}, command...)...)
			}
			toolctl(t, home, "", "export", agent, "--mode", "gateway")
			wantConnected(t, home, agent, "toolctl")
		})
	}
}

// Codex ignores the notice of a changed list, so its first list has to wait for a slow server.
func TestCodexGetsASlowServersToolsFromAColdGateway(t *testing.T) {
	t.Parallel()
	home := NewHome(t, bin)
	toolctl(t, home, "", "add", "everything", "--", "mcp-server-everything")
	toolctl(t, home, "", "add", "slow", "--", testkit.Executable(bin, "stub-server"), "--delay", "10s")
	toolctl(t, home, "", "export", "codex", "--mode", "gateway")
	connected, servers := CodexServers(t, home)
	if !slices.Equal(connected, []string{"toolctl"}) {
		t.Fatalf("codex reports %q, want the gateway alone", connected)
	}
	tools := texts(servers.Get("0.tools.@values.#.name"))
	for _, want := range []string{"everything_echo", "slow_echo"} {
		if !slices.Contains(tools, want) {
			t.Errorf("codex lacks %s among %q", want, tools)
		}
	}
}
