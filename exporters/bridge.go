package exporters

import (
	"slices"

	"toolctl/registry"
)

// NeedsBridge reports whether the target's agent gets language servers as MCP tools, having no support of its own
// in that scope. A desktop chat app has no workspace for them to work on.
func (t Target) NeedsBridge() bool {
	native := t.Agent.LSP
	hasNative := native != nil && (t.Workspace == "" && native.User != nil || t.Workspace != "" && native.Project != nil)
	return t.Kind == registry.MCP && !hasNative && !t.Agent.Runtime.Desktop
}

// Bridge is the entry that gives an agent the LSP tools. It is nil if there is no profile among the entries,
// and stays out of the file while none is on for the agent.
func Bridge(entries []*registry.Entry, agent string) *registry.Entry {
	var bridge *registry.Entry
	for _, entry := range entries {
		if entry.Kind != registry.LSP {
			continue
		}
		if bridge == nil {
			bridge = &registry.Entry{Name: registry.BridgeName, Kind: registry.MCP, Args: []string{"lsp", "serve"}}
			bridge.Own, bridge.Bar = true, registry.NoProfile
		}
		if (entry.IsEnabled() || entry.Bar == registry.Untrusted) && entry.IsFor(agent) {
			bridge.Bar, bridge.PassEnv = "", slices.Concat(bridge.PassEnv, entry.PassEnv, entry.References(registry.EnvRef))
		}
	}
	return bridge
}
