package testkit

import (
	"errors"
	"fmt"
	"os"
)

// File is a file of a home, named with slashes from the home's root.
type File struct{ Name, Content string }

// HandWrittenFiles are a user's Codex and Claude Code files with everything that re-encoding would lose:
// comments, alignment, key order and uneven indentation. Claude Code's format has no comments.
var HandWrittenFiles = []File{
	{".codex/config.toml", `# My Codex settings.
model_reasoning_effort = 'high'     # worth the wait
approval_policy        = "on-request"

# Off until I need it again.
[mcp_servers.old]
command = "old-server"
enabled = false
`},
	{".claude.json", `{
    "theme":   "dark",
    "mcpServers": {},
    "tipsHistory": { "shift-enter": 3,  "memory": 1 }
}
`},
}

// WriteFiles creates files in the home.
func (h *Home) WriteFiles(files []File) error {
	for _, file := range files {
		if err := h.Write(file.Name, file.Content); err != nil {
			return err
		}
	}
	return nil
}

// CheckFiles fails unless each file in the home has exactly the given bytes.
func (h *Home) CheckFiles(files []File) error {
	var failures []error
	for _, file := range files {
		content, err := os.ReadFile(h.Path(file.Name))
		if err == nil && string(content) != file.Content {
			err = fmt.Errorf("%s holds\n%q\nand should hold\n%q", file.Name, content, file.Content)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
