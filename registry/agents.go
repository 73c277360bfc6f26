package registry

import (
	"fmt"
	"strings"

	"toolctl/internal/suggest"
)

// AgentIDs are the built-in names that an entry's agents list may hold.
var AgentIDs = []string{
	"claude", "claude-desktop", "codex", "gemini", "qwen", "copilot", "opencode", "cline", "amp", "crush", "vscode",
	"cursor", "windsurf", "devin", "zed", "goose", "kiro", "junie", "continue", "eonyx", "indusagi", "helix", "neovim",
}

// UnknownAgent is the error for an agent's name that is not among the known ones.
func UnknownAgent(id string, known []string) error {
	return fmt.Errorf("unknown agent %q; %s", id, suggest.Hint(id, known, "choose from "+strings.Join(known, ", ")))
}
