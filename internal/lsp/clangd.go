package lsp

import (
	"context"
	"slices"
	"strings"
)

// catchUpClangd closes the files whose headers may differ from those that it has compiled. For an open file it
// goes on answering from the old headers, under the new version, while it compiles them again.
func catchUpClangd(ctx context.Context, s *session, changes []change, asked string) error {
	// Its index, which gives definitions and references, lags behind a header and never rereads a closed file.
	if slices.ContainsFunc(changes, func(c change) bool {
		return s.languageOf(c.path) != "" && (c.path != asked || strings.HasPrefix(extensionOf(c.path), ".h"))
	}) {
		return errOutdated
	}
	for path, d := range s.documents {
		// A file of any name can be included.
		if slices.ContainsFunc(changes, func(c change) bool { return c.path != path }) || directives(d.opened) != directives(d.content) {
			s.closeDocument(d)
		}
	}
	// Closing makes it push an empty list, which must not be taken for the answer.
	return s.barrier(ctx)
}

// directives gives a source's preprocessor lines, with their continuations.
func directives(source string) string {
	var kept strings.Builder
	continues := false
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		isDirective := continues || strings.HasPrefix(trimmed, "#")
		if isDirective {
			kept.WriteString(line)
		}
		continues = isDirective && strings.HasSuffix(trimmed, `\`)
	}
	return kept.String()
}
