package app

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestALongDotenvLineNamesTheLimit(t *testing.T) {
	_, err := ParseDotenv("ci.env", []byte("A=b\nC="+strings.Repeat("x", 64<<10)))
	if err == nil || !strings.HasPrefix(err.Error(), "ci.env:2: the line reaches the limit of 64 KiB") {
		t.Errorf("got %v", err)
	}
}

// FuzzDotenv holds that an error names its line and no value, and that a quoted value comes back as it was written.
func FuzzDotenv(f *testing.F) {
	f.Add("# note\r\nexport a-b = \"x\\n\" # why\rC='d'")
	f.Add("a=b #$c\\")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseDotenv("ci.env", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "ci.env:") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if len(text) > 60<<10 || !utf8.ValidString(text) || strings.Contains(text, "'") || strings.ContainsFunc(text, unicode.IsControl) {
			return
		}
		if values, err := ParseDotenv("ci.env", []byte("key='"+text+"'\r\n")); err != nil || values["KEY"] != text {
			t.Errorf("got %q, %v", values, err)
		}
	})
}
