package splice

import "unicode/utf8"

// Span replaces data[Start:End] of the parsed bytes with Text.
type Span struct {
	Start, End int
	Text       string
}

// Apply returns a copy of data with the sorted, disjoint spans applied.
func Apply(data []byte, spans []Span) []byte {
	result := make([]byte, 0, sizeAfter(data, spans))
	done := 0
	for _, span := range spans {
		result = append(append(result, data[done:span.Start]...), span.Text...)
		done = span.End
	}
	return append(result, data[done:]...)
}

func sizeAfter(data []byte, spans []Span) int {
	size := len(data)
	for _, span := range spans {
		size += len(span.Text) - (span.End - span.Start)
	}
	return size
}

// output receives a tree's text piece by piece. Pieces that are slices of the
// parsed bytes are not copied: they end the span that leads up to them.
// Without a source, it only gathers the text in pending.
type output struct {
	src     *source
	cursor  int
	pending []byte
	spans   []Span
}

func (o *output) add(pieces ...[]byte) {
	for _, piece := range pieces {
		if o.src != nil {
			if at := o.src.origin(piece); at >= o.cursor {
				o.flush(at)
				o.cursor = at + len(piece)
				continue
			}
		}
		o.pending = append(o.pending, piece...)
	}
}

// flush ends a span at end, leaving out the characters that stay the same.
func (o *output) flush(end int) {
	old, text := o.src.data[o.cursor:end], o.pending
	o.pending = o.pending[:0]
	head := 0
	for head < min(len(old), len(text)) && old[head] == text[head] {
		head++
	}
	for head > 0 && head < len(text) && !utf8.RuneStart(text[head]) {
		head--
	}
	old, text = old[head:], text[head:]
	tail := 0
	for tail < min(len(old), len(text)) && old[len(old)-1-tail] == text[len(text)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(text[len(text)-tail]) {
		tail--
	}
	if len(old) > tail || len(text) > tail {
		o.spans = append(o.spans, Span{o.cursor + head, end - tail, string(text[:len(text)-tail])})
	}
}

func (o *output) finish() []Span {
	o.flush(len(o.src.data))
	return o.spans
}
