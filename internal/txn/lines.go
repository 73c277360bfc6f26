package txn

import (
	"bytes"
	"hash/crc32"

	"github.com/aymanbagabas/go-udiff/lcs"

	"toolctl/internal/splice"
)

// longLine is the length past which a line is taken for minified JSON.
const longLine = 2048

// splitLines cuts data into lines, and long lines before each member, so that
// an edit in a file of one line is still a small span.
func splitLines(data []byte) []string {
	var lines []string
	for line := range bytes.Lines(data) {
		rest := string(line)
		for long := len(line) > longLine; long; {
			cut := nextCut(line, 1)
			if cut == len(line) {
				break
			}
			lines, rest, line = append(lines, rest[:cut]), rest[cut:], line[cut:]
		}
		lines = append(lines, rest)
	}
	return lines
}

// lineSpans returns the edits, in whole lines, that turn before into after.
func lineSpans(before, after []byte) []splice.Span {
	if len(before) == 0 || len(after) == 0 {
		if len(before) == len(after) {
			return nil
		}
		return []splice.Span{{End: len(before), Text: string(after)}}
	}
	a, b := splitLines(before), splitLines(after)
	from, to := lineOffsets(a), lineOffsets(b)
	var spans []splice.Span
	for _, d := range lcs.DiffLines(a, b) {
		spans = append(spans, splice.Span{Start: from[d.Start], End: from[d.End], Text: string(after[to[d.ReplStart]:to[d.ReplEnd]])})
	}
	return spans
}

// lineOffsets returns where each line starts, and where the last one ends.
func lineOffsets(lines []string) []int {
	offsets := make([]int, len(lines)+1)
	for i, line := range lines {
		offsets[i+1] = offsets[i] + len(line)
	}
	return offsets
}

// An anchor finds a span again after lines have moved. It holds digests, since
// the neighbouring lines are not ours to keep.
type anchor struct {
	Text  string `json:"text"`
	Above uint32 `json:"above"`
	Below uint32 `json:"below"`
}

// anchorReach is how many bytes on each side of a span identify its place.
const anchorReach = 32

func above(data []byte, at int) uint32 { return crc32.ChecksumIEEE(data[max(0, at-anchorReach):at]) }

func below(data []byte, at int) uint32 {
	return crc32.ChecksumIEEE(data[at:min(len(data), at+anchorReach)])
}

func newAnchor(data []byte, start, end int) *anchor {
	return &anchor{Text: digest(data[start:end]), Above: above(data, start), Below: below(data, end)}
}

// A lineIndex lists the starts of a text's lines by what surrounds them.
type lineIndex struct {
	data         []byte
	above, below map[uint32][]int
}

func newLineIndex(data []byte) *lineIndex {
	index := &lineIndex{data, map[uint32][]int{}, map[uint32][]int{}}
	for _, at := range lineOffsets(splitLines(data)) {
		up, down := above(data, at), below(data, at)
		index.above[up] = append(index.above[up], at)
		index.below[down] = append(index.below[down], at)
	}
	return index
}

// find returns the place of the text with that size and digest, and on how
// many sides it has the anchor's surroundings: 0 if no single place is best.
func (x *lineIndex) find(a *anchor, size int, sum string) (start, sides int) {
	places := map[int]int{}
	for _, at := range x.above[a.Above] {
		places[at]++
	}
	for _, at := range x.below[a.Below] {
		places[at-size]++
	}
	tied := false
	for at, n := range places {
		if n >= sides && at >= 0 && at+size <= len(x.data) && digest(x.data[at:at+size]) == sum {
			start, sides, tied = at, n, n == sides
		}
	}
	if tied {
		return 0, 0
	}
	return start, sides
}

// undoLines puts back the old text of each span that it can find in data, and
// returns those that it cannot.
func undoLines(data []byte, spans []*span) (undone []byte, lost []*span) {
	index := newLineIndex(data)
	var edits []splice.Span
	end := 0
	for _, s := range spans {
		if s.Anchor == nil {
			lost = append(lost, s)
			continue
		}
		old, size := s.old(), s.End-s.Start
		start, asNew := index.find(s.Anchor, size, s.Anchor.Text)
		_, asOld := index.find(s.Anchor, len(old), digest([]byte(old)))
		switch {
		case asOld > asNew && (old != "" || asOld == 2), asOld > 0 && asOld == asNew && len(old) > size:
			// Already undone. An empty text is found beside any one neighbour, so it takes both.
		case asNew > 0 && start >= end:
			end = start + size
			edits = append(edits, splice.Span{Start: start, End: end, Text: old})
		default:
			lost = append(lost, s)
		}
	}
	return splice.Apply(data, edits), lost
}

// old returns the text that the span replaced, once it is revealed.
func (s *span) old() string {
	old := s.Old.String()
	return old[min(s.Lead, len(old)):]
}
