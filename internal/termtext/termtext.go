// Package termtext owns making other people's text safe to show on a terminal.
package termtext

import (
	"strings"
	"unicode"
)

// ReplaceControls puts standIn, which may be empty, in place of each character that a terminal would obey
// or that reorders text. Line feeds and tabs stay.
func ReplaceControls(text, standIn string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			safe.WriteString(standIn)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
