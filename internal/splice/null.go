package splice

import (
	"slices"
	"strings"
)

// respeller is a node whose empty form is more than whitespace between
// brackets: a null, or YAML's {} and [], which give way to a block.
type respeller interface {
	// spelling returns the text of a null or of an empty container.
	spelling() string
	// respell turns an empty container back into that text.
	respell(spelling string, null bool)
}

// isNull reports whether at is a null, which counts as an empty container.
func isNull(at node) bool {
	if at.shape() != scalar {
		return false
	}
	value, err := at.value()
	return value == nil && err == nil
}

func isSpelling(text string, null bool) bool {
	if null {
		return slices.Contains([]string{"", "~", "null", "Null", "NULL"}, strings.TrimLeft(text, " \t"))
	}
	text = strings.TrimLeft(text, " \t")
	return text == "" || slices.Contains([]string{"{}", "[]"}, strings.ReplaceAll(text, " ", "")) && !strings.HasSuffix(text, " ")
}

func (n inline) spelling() string { return "" }

func (n inline) respell(_ string, null bool) {
	if f := n.flow; null && f.src.syntax != TOML && !n.hasComments() {
		*f = flow{src: f.src, text: []byte("null"), parent: f.parent, owner: f.owner}
	}
}
