package tools

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"toolctl/internal/lsp"
)

// name is a symbol's name after those of its containers.
type name []string

func isNamePart(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// parseName reads Type.method as each language spells it: (*List[T]).Push, List<T>::push, push(int), impl Trait for List.
func parseName(text string) name {
	var bare strings.Builder
	depth, previous := 0, '.'
	for _, r := range text {
		switch {
		case r == '[' || r == '<' || r == '(' && (depth > 0 || previous != '.'):
			depth++
		case depth > 0 && (r == ']' || r == '>' || r == ')'):
			depth--
		case depth == 0:
			bare.WriteRune(r)
		}
		previous = r
	}
	return strings.FieldsFunc(bare.String(), func(r rune) bool { return !isNamePart(r) })
}

func (n name) leaf() string { return n[len(n)-1] }

// names reports whether n is the symbol's name, with as many of its containers as n gives.
func (n name) names(symbol finding) bool {
	own := parseName(symbol.name)
	// An outline also holds labels, such as "impl List" and "map() callback", that declare no name.
	if len(own) == 0 || strings.HasPrefix(symbol.name, "impl ") || strings.HasSuffix(symbol.name, " callback") {
		return false
	}
	full := append(parseName(symbol.container), own...)
	return len(full) >= len(n) && slices.Equal(full[len(full)-len(n):], n)
}

// occurrences yields where a word stands whole between two positions.
func occurrences(text *lsp.Text, word string, from, until lsp.Position) iter.Seq[lsp.Position] {
	return func(yield func(lsp.Position) bool) {
		lastLine, _ := text.FromWire(until)
		for number := max(from.Line, 0); number < lastLine; number++ {
			line, at, counted := text.Line(number+1), lsp.Position{Line: number}, 0
			for end := 0; ; {
				skipped := strings.Index(line[end:], word)
				if skipped < 0 {
					break
				}
				start := end + skipped
				end = start + len(word)
				for _, r := range line[counted:start] {
					at.Character += utf16.RuneLen(r)
				}
				counted = start
				before, _ := utf8.DecodeLastRuneInString(line[:start])
				after, _ := utf8.DecodeRuneInString(line[end:])
				isWithin := comparePositions(from, at) <= 0 && comparePositions(at, until) < 0
				if isWithin && !isNamePart(before) && !isNamePart(after) && !yield(at) {
					return
				}
			}
		}
	}
}
