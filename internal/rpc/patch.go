package rpc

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

// Extend adds members, given as JSON text with commas between them, at the end of an object within the message.
func Extend(object, members []byte) Edit {
	closer := len(object) - 1
	if len(members) > 0 && skipSpace(object, 1) < closer {
		members = slices.Concat([]byte(","), members)
	}
	return Swap(object[closer:closer], members)
}

// A buffer of a size between these is worth keeping: a new one for each large message would double the heap.
const (
	minSpare = 16 << 10
	maxSpare = 4 << 20
)

// spares has room for the copies that one message needs on its way: two translations, and the gateway's.
var spares = make(chan []byte, 3)

// Spare returns a buffer for patching the message: that of an earlier large one if one is free, and else nil.
func Spare(message []byte) []byte {
	if minSpare <= len(message) && len(message) <= maxSpare {
		select {
		case buffer := <-spares:
			return buffer[:0]
		default:
		}
	}
	return nil
}

// Recycle offers to Spare a buffer that nothing refers to any more.
func Recycle(buffer []byte) {
	if minSpare <= cap(buffer) && cap(buffer) <= maxSpare {
		select {
		case spares <- buffer:
		default:
		}
	}
}
