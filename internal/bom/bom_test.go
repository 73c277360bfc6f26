package bom_test

import (
	"errors"
	"testing"

	"toolctl/internal/bom"
)

func TestDecode(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "",
		"a\xff":                         "a\xff",
		"\ufeffa\xff":                   "a\xff",
		"\xff\xfe":                      "",
		"\xff\xfea\x00\x3d\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a\xff\xfd":         "a\ufffd",
	} {
		if got, err := bom.Decode([]byte(text)); string(got) != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"\xff\xfea\x00b", "\xff\xfe\x3d\xd8", "\xff\xfe\x3d\xd8a\x00", "\xfe\xff\xde\x00"} {
		if got, err := bom.Decode([]byte(text)); !errors.Is(err, bom.ErrBrokenUTF16) {
			t.Errorf("Decode(%q) = %q, %v; want a refusal", text, got, err)
		}
	}
}
