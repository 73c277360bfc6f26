package wire

import "slices"

// Edit is one change to a message. The zero value changes nothing.
type Edit struct{ old, with []byte }

// Patch appends the edited message to buffer. However many the edits, a large message is copied once and not scanned.
func Patch(buffer, message []byte, edits ...Edit) []byte {
	slices.SortFunc(edits, func(a, b Edit) int { return cap(b.old) - cap(a.old) })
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

// Swap replaces old, which must be a slice of the message, such as Get and Peek return. If old is nil, it does nothing.
func Swap(old, with []byte) Edit { return Edit{old, with} }
