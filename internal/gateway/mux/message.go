package mux

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"toolctl/internal/wire"
)

const (
	emptyObject = `{}`
	// safeBrackets is how deep the quick, recursive check of JSON may have to go.
	safeBrackets = 10000
)

// isJSON keeps one peer's broken message from ending the other's whole connection.
func isJSON(message []byte) bool {
	if bytes.Count(message, []byte("["))+bytes.Count(message, []byte("{")) > safeBrackets {
		return json.Valid(message)
	}
	return gjson.ValidBytes(message)
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

func text(object []byte, path ...string) string {
	value, _ := wire.Text(wire.Get(object, path...))
	return value
}

// edit replaces a value that is a slice of the message. An edit of nil does nothing.
type edit struct{ old, with []byte }

// patched appends the edited message to buffer. However many the edits, a large message is copied once and not scanned.
func patched(buffer, message []byte, edits ...edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return cap(b.old) - cap(a.old) })
	size := len(message)
	for _, e := range edits {
		size += len(e.with)
	}
	buffer = slices.Grow(buffer, size)
	copied := 0
	for _, e := range edits {
		if e.old != nil {
			at := cap(message) - cap(e.old)
			buffer = append(append(buffer, message[copied:at]...), e.with...)
			copied = at + len(e.old)
		}
	}
	return append(buffer, message[copied:]...)
}

func array(elements [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}

func object(key string, value []byte) []byte { return wire.With(nil, key, value) }

// elements yields nothing unless the value is an array.
func elements(value []byte) iter.Seq[[]byte] {
	if !bytes.HasPrefix(value, []byte("[")) {
		return func(func([]byte) bool) {}
	}
	return wire.Messages(value)
}
