// Package bom handles the byte order mark that Windows programs put at the start of text.
package bom

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
)

// UTF8 is the mark in UTF-8.
const UTF8 = "\ufeff"

// ErrBrokenUTF16 means that text has the mark of UTF-16, and half of a character somewhere after it.
var ErrBrokenUTF16 = errors.New("the text is not valid UTF-16; save it as UTF-8")

// Trim returns UTF-8 text without its mark. It copies nothing.
func Trim(text []byte) []byte { return bytes.TrimPrefix(text, []byte(UTF8)) }

// Decode is Trim that also converts text with the mark of UTF-16 to UTF-8.
func Decode(text []byte) ([]byte, error) {
	var order unicode.Endianness
	switch {
	case bytes.HasPrefix(text, []byte("\xff\xfe")):
		order = unicode.LittleEndian
	case bytes.HasPrefix(text, []byte("\xfe\xff")):
		order = unicode.BigEndian
	default:
		return Trim(text), nil
	}
	utf16, body := unicode.UTF16(order, unicode.IgnoreBOM), text[2:]
	decoded, err := utf16.NewDecoder().Bytes(body)
	if err != nil {
		return nil, ErrBrokenUTF16
	}
	// The decoder puts U+FFFD in place of what is broken, which would change a password without a word.
	encoded, err := utf16.NewEncoder().Bytes(decoded)
	if err != nil || !bytes.Equal(encoded, body) {
		return nil, ErrBrokenUTF16
	}
	return decoded, nil
}
