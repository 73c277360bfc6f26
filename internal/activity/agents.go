package activity

import "strings"

// AgentID returns toolctl's id of the agent that calls itself so in the protocol, or else the name unchanged.
func AgentID(client string) string {
	name := strings.ToLower(client)
	switch name {
	case "claude-code":
		return "claude"
	case "claude-ai":
		return "claude-desktop"
	case "codex-mcp-client":
		return "codex"
	case "gemini-cli-mcp-client":
		return "gemini"
	case "github-copilot-developer", "copilot-cli", "github-copilot-cli", "github copilot cli":
		return "copilot"
	case "amp-mcp-client":
		return "amp"
	case "cursor-vscode":
		return "cursor"
	case "windsurf-client":
		return "windsurf"
	case "goose-cli", "goose-desktop":
		return "goose"
	case "continue-client", "continue-cli-client":
		return "continue"
	case "visual studio code", "visual-studio-code", "visual studio code - insiders":
		return "vscode"
	case "cline", "codex", "crush", "cursor", "goose", "kiro", "opencode", "windsurf", "zed":
		return name
	}
	if strings.HasPrefix(name, "qwen-cli-mcp-client") || name == "qwen-code" { // The first ends in the server's name.
		return "qwen"
	}
	return client
}
