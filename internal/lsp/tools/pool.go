package tools

import (
	"path/filepath"

	"toolctl/internal/lsp"
)

// Pool is the Engine of real language servers.
type Pool struct {
	*lsp.Pool
	root   string
	redact func(string) string
}

// NewPool starts nothing until a tool needs it. Close it to end what was started.
func NewPool(options lsp.Options, redact func(string) string) *Pool {
	root, _ := filepath.Abs(options.Root)
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &Pool{lsp.NewPool(options), root, redact}
}

// Redact hides the secrets that a language server was given, and may repeat in its log or its results.
func (p *Pool) Redact(text string) string { return p.redact(text) }

// Root has its links resolved, like the paths that Confine returns.
func (p *Pool) Root() string { return p.root }
