package txn

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"toolctl/internal/splice"
)

// Diff returns the plan as a unified diff, less the internal files. label
// names a file, and may be nil. The caller must mask secrets.
func (p *Plan) Diff(label func(path string) string) (string, error) {
	var all strings.Builder
	for _, f := range p.changed() {
		if f.options.Internal {
			continue
		}
		name := f.path
		if label != nil {
			name = label(name)
		}
		diff, err := f.diff(name)
		if err != nil {
			return "", err
		}
		all.WriteString(diff)
	}
	return all.String(), nil
}

// diff compares only windows around the spans, whatever the size of the file.
func (f *File) diff(name string) (string, error) {
	out := f.outcome()
	if out.err != nil {
		return "", out.err
	}
	whole := udiff.UnifiedDiff{From: name, To: name}
	if !f.Exists() {
		whole.From = "/dev/null"
	}
	if !out.exists {
		whole.To = "/dev/null"
	}
	var counted, linesAbove, linesAdded int
	for rest := out.spans; len(rest) > 0; {
		start, end := windowStart(f.data, rest[0].Start), windowEnd(f.data, rest[0].End)
		n := 1
		for ; n < len(rest) && windowStart(f.data, rest[n].Start) <= end; n++ {
			end = windowEnd(f.data, rest[n].End)
		}
		spans := slices.Clone(rest[:n])
		for i := range spans {
			spans[i].Start -= start
			spans[i].End -= start
		}
		before, after := string(f.data[start:end]), string(splice.Apply(f.data[start:end], spans))
		if start > 0 && f.data[start-1] != '\n' {
			before, after = "…"+before, "…"+after
		}
		if end < len(f.data) && f.data[end-1] != '\n' {
			before, after = before+"…\n", after+"…\n"
		}
		part, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
		if err != nil {
			return "", f.locate(err)
		}
		linesAbove += bytes.Count(f.data[counted:start], []byte("\n"))
		for _, hunk := range part.Hunks {
			hunk.FromLine += linesAbove
			hunk.ToLine += linesAbove + linesAdded
		}
		whole.Hunks = append(whole.Hunks, part.Hunks...)
		linesAdded += strings.Count(after, "\n") - strings.Count(before, "\n")
		counted, rest = start, rest[n:]
	}
	if len(whole.Hunks) == 0 {
		return "--- " + whole.From + "\n+++ " + whole.To + "\n", nil
	}
	return whole.String(), nil
}

// windowStart goes back from a span over its context lines. It cuts a long
// line only at a key: a secret without its key, or half of one, would escape masking.
func windowStart(data []byte, at int) int {
	for range udiff.DefaultContextLines + 1 {
		floor := max(0, at-longLine)
		newline := bytes.LastIndexByte(data[floor:at], '\n')
		if newline < 0 && floor == 0 {
			return 0
		}
		if newline < 0 {
			if colon := bytes.Index(data[floor:at], []byte(`":`)); colon >= 0 {
				return max(0, bytes.LastIndexByte(data[:floor+colon], '"'))
			}
			return bytes.LastIndexByte(data[:at], '\n') + 1
		}
		at = floor + newline
	}
	return at + 1
}

// windowEnd goes on from a span over its context lines, and cuts a long line
// only between two values.
func windowEnd(data []byte, at int) int {
	for range udiff.DefaultContextLines + 1 {
		ceiling := min(len(data), at+longLine)
		newline := bytes.IndexByte(data[at:ceiling], '\n')
		if newline < 0 && ceiling < len(data) {
			if comma := bytes.LastIndex(data[at:ceiling], []byte(`,"`)); comma >= 0 {
				return at + comma + 1
			}
			newline = bytes.IndexByte(data[at:], '\n')
		}
		if newline < 0 {
			return len(data)
		}
		at += newline + 1
	}
	return at
}
