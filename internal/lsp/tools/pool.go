package tools

import "toolctl/internal/lsp"

// Pool is the Engine of real language servers.
type Pool struct {
	*lsp.Pool
	redact func(string) string
}

// NewPool starts nothing until a tool needs it. Close it to end what was started.
func NewPool(options lsp.Options, redact func(string) string) *Pool {
	return &Pool{lsp.NewPool(options), redact}
}

// Redact hides the secrets that a language server was given, and may repeat in its log or its results.
func (p *Pool) Redact(text string) string { return p.redact(text) }
