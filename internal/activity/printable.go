package activity

import (
	"github.com/charmbracelet/x/ansi"

	"toolctl/internal/termtext"
)

// Printable redacts a server's text, and removes whatever a terminal would act on.
// Redact must be safe for concurrent use, and may be nil.
func Printable(text string, redact func(string) string) string {
	if redact != nil {
		text = redact(text)
	}
	plain := termtext.ReplaceControls(ansi.Strip(text), " ")
	if redact != nil && plain != text {
		return redact(plain) // A colour code may have split a secret.
	}
	return plain
}
