package lsp

import (
	"strings"
	"testing"
)

// FuzzPositions holds that any position from a server lands on a character, and that the way back finds the same one.
func FuzzPositions(f *testing.F) {
	f.Add("a\r\né🙂n\r\r\n", 1, 2)
	f.Add("", -1, 9)
	f.Fuzz(func(t *testing.T, content string, line, character int) {
		text, given := newText(strings.ToValidUTF8(content, "?")), Position{line, character}
		back, err := text.ToWire(text.FromWire(given))
		if err != nil || text.Offset(back) != text.Offset(given) {
			t.Errorf("%v came back as %v, %v", given, back, err)
		}
	})
}
