package rpc

import "bytes"

// maxFalseStarts keeps the search in a line full of open brackets linear.
const maxFalseStarts = 16

// Cut finds the first message or batch in a line. Before is the text in front of it, or the whole line if there
// is none; after is what follows, and may hold another message. White space around the message is dropped.
func Cut(line []byte) (before, message, after []byte) {
	text := bytes.TrimRight(line, " \t\r")
	for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
		i := bytes.IndexAny(text[at:], "{[")
		if i < 0 {
			break
		}
		at += i
		size, isMessage := measure(text[at:])
		switch {
		case isMessage:
			return bytes.TrimRight(text[:at], " \t\r"), text[at : at+size], text[at+size:]
		case size > 0:
			at += size // A message inside a JSON log line is only being quoted.
		case bytes.HasPrefix(text[at:], []byte(`{"`)):
			return text, nil, nil
		default:
			at++
			// Colour codes open brackets that nothing closes, and cost nothing to rule out.
			if text[at-1] == '[' && bytes.HasPrefix(text[skipSpace(text, at):], []byte("{")) || text[at-1] == '{' {
				falseStarts++
			}
		}
	}
	return text, nil, nil
}

// measure returns the size of the object, or array of objects, that the text starts with; -1 if there is none.
func measure(text []byte) (size int, isMessage bool) {
	if text[0] == '{' {
		envelope, end := peek(text)
		if end < 0 {
			return -1, false
		}
		return end, envelope.isMessage()
	}
	first := skipSpace(text, 1)
	if first == len(text) || text[first] != '{' {
		return -1, false
	}
	size = skipValue(text, 0)
	return size, size > 0 && Peek(text[first:size]).isMessage()
}
