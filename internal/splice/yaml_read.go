package splice

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mergeKey stands for <<. It is not UTF-8, so no real key equals it.
const mergeKey = "\xff<<"

// yamlReader walks the text in step with the library's nodes, which say what
// comes next but not where it ends.
type yamlReader struct {
	src     *source
	text    []byte
	at      int
	anchors map[*yaml.Node]*flow // those that are complete
	aliased int                  // values that the aliases so far stand for
	err     error
}

func (r *yamlReader) fail(cause string) {
	if r.err == nil {
		r.err = r.src.errorAt(r.at, cause)
	}
}

// skipYAMLTrivia passes over whitespace and comments.
func skipYAMLTrivia(text []byte, i int) int {
	for {
		if i = len(text) - len(trimStart(text[i:])); i == len(text) || text[i] != '#' {
			return i
		}
		i = lineEnd(text, i)
	}
}

func lineEnd(text []byte, i int) int {
	line, _ := splitLine(text[i:])
	return i + len(line)
}

// next returns the offset of the next token. Directives and --- count as trivia.
func (r *yamlReader) next() int {
	for i := r.at; ; {
		end := skipYAMLTrivia(r.text, i)
		r.src.features.Comments = r.src.features.Comments || !isSpace(r.text[i:end])
		if end > i && r.text[i] == '#' && i > r.src.start && !isSpace(r.text[i-1:i]) {
			r.fail("a comment needs a space before its #")
		}
		rest := r.text[end:]
		switch {
		case end > r.src.start && r.text[end-1] != '\n':
			return end
		case bytes.HasPrefix(rest, []byte("%")):
			i = lineEnd(r.text, end)
		case bytes.HasPrefix(rest, []byte("---")) && isSpace(rest[3:min(4, len(rest))]):
			i = end + 3
		default:
			return end
		}
	}
}

func (r *yamlReader) peek() byte {
	if i := r.next(); i < len(r.text) {
		return r.text[i]
	}
	return 0
}

func (r *yamlReader) take(end int) []byte {
	end = min(end, len(r.text))
	taken := r.text[r.at:end]
	r.at = end
	return taken
}

func (r *yamlReader) trivia() []byte { return r.take(r.next()) }

func (r *yamlReader) expect(token byte) []byte {
	if r.peek() != token {
		r.fail(unusualYAML)
		return nil
	}
	return r.take(r.next() + 1)
}

const unusualYAML = "this YAML notation is not supported; write it as plain key: value lines"

// restOfLine takes the blanks and the comment that end the line, if nothing else follows on it.
func (r *yamlReader) restOfLine() []byte {
	if next := r.next(); next < len(r.text) && !hasNewline(r.text[r.at:next]) {
		return nil
	}
	return r.take(lineEnd(r.text, r.at))
}

func isOmitted(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style&^yaml.TaggedStyle == 0
}

// properties takes the anchor and the tag of n, in either order.
func (r *yamlReader) properties(n *yaml.Node) []byte {
	start, anchor, tagged := r.at, n.Anchor != "", n.Style&yaml.TaggedStyle != 0
	for {
		switch c := r.peek(); {
		case c == '&' && anchor:
			r.take(r.next() + 1 + len(n.Anchor))
			anchor = false
		case c == '!' && tagged:
			for r.trivia(); r.at < len(r.text) && !isSpace(r.text[r.at:r.at+1]); {
				r.at++
			}
			tagged = false
		case c == '!' && isSpace(r.text[r.next()+1:min(r.next()+2, len(r.text))]):
			// The library does not say which value a lone ! belongs to.
			r.trivia()
			r.fail(unusualYAML)
			return nil
		default:
			return r.text[start:r.at]
		}
	}
}

// value reads n into f. depth counts the containers around it.
func (r *yamlReader) value(f *flow, n *yaml.Node, depth int) {
	y := f.yaml
	y.properties, y.size = r.properties(n), 1
	switch n.Kind {
	case yaml.AliasNode:
		y.space = r.trivia()
		r.alias(f, n)
	case yaml.ScalarNode:
		if y.scalar = yamlScalar(n); !isOmitted(n) {
			y.space = r.trivia()
			f.text = r.take(r.scalarEnd(y, n))
		} else if f.parent != nil && !f.parent.isBlock() {
			// A comma right after the colon would join the key.
			if rest := r.text[r.at:]; bytes.HasPrefix(rest, []byte(" ")) && !bytes.HasPrefix(rest, []byte(" #")) {
				y.space = r.take(r.at + 1)
			} else {
				f.parent.yaml.sealed = true
			}
		}
	default:
		r.collection(f, n, depth+1)
	}
	if depth+y.height > MaxDepth {
		r.fail(tooDeep())
	}
	if !y.block && f.parent.isBlock() {
		y.comment = r.restOfLine()
	}
	if n.Anchor != "" {
		r.anchors[n] = f
	}
}

func (r *yamlReader) alias(f *flow, n *yaml.Node) {
	target := r.anchors[n.Alias]
	if target == nil {
		r.fail("an alias stands inside its own anchor")
		return
	}
	if r.aliased += target.yaml.size; r.aliased > MaxAliased {
		r.fail(fmt.Sprintf("aliases expand to more than the limit of %d values", MaxAliased))
	}
	f.yaml.alias, f.yaml.size, f.yaml.height = target, target.yaml.size, target.yaml.height
	target.yaml.shared = true
	f.text = r.take(r.at + 1 + len(n.Value))
}

func yamlScalar(n *yaml.Node) any {
	var value any
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool", "!!int", "!!float":
		if n.Decode(&value) == nil {
			if large, ok := value.(uint64); ok {
				return float64(large)
			}
			return canonical(value)
		}
	}
	return n.Value
}

func (r *yamlReader) scalarEnd(y *yamlValue, n *yaml.Node) int {
	text, i := r.text, r.at
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		for i++; i < len(text); i++ {
			if quote := text[r.at]; quote == '"' && text[i] == '\\' || quote == '\'' && bytes.HasPrefix(text[i:], []byte("''")) {
				i++
			} else if text[i] == quote {
				break
			}
		}
		return i + 1
	}
	if y.literal = n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0; y.literal {
		i = lineEnd(text, i)
	}
	// Without quotes there are no escapes: the text is the value but for whitespace.
	for _, c := range []byte(n.Value) {
		if strings.IndexByte(whitespace, c) >= 0 {
			continue
		}
		if i = len(text) - len(trimStart(text[i:])); i == len(text) || text[i] != c {
			r.fail(unusualYAML)
			return i
		}
		i++
	}
	if y.literal {
		i = lineEnd(text, i)
		// Blank lines that count towards the value belong to it.
		content := strings.TrimRight(n.Value, whitespace)
		for range strings.Count(n.Value[len(content):], "\n") - min(1, len(content)) {
			i = lineEnd(text, i+1+bytes.IndexByte(text[i:], '\n'))
		}
		y.endsFile = i == len(text)
	}
	return i
}

func (r *yamlReader) collection(f *flow, n *yaml.Node, depth int) {
	y, stride, opener := f.yaml, 1, byte('[')
	if y.shape = array; n.Kind == yaml.MappingNode {
		y.shape, stride, opener = object, 2, '{'
	}
	switch y.block = n.Style&yaml.FlowStyle == 0; {
	case depth > MaxDepth:
		r.fail(tooDeep())
	case y.block && f.parent != nil:
		y.comment = r.restOfLine()
	case y.block:
	case r.peek() == opener:
		y.space = r.trivia()
		f.text = r.expect(opener)
	default:
		y.sealed = true // a pair without braces, as in [a: b]
	}
	y.height = 1
	for i := 0; i < len(n.Content) && r.err == nil; i += stride {
		m := &member{lead: r.trivia()}
		if y.block && i == 0 {
			y.column = r.at - max(r.src.start, bytes.LastIndexByte(r.text[:r.at], '\n')+1)
		}
		if y.shape == object {
			r.key(f, m, n.Content[i], depth)
		} else if y.block {
			m.head = r.expect('-')
		}
		r.value(f.newYAML(m), n.Content[i+stride-1], depth)
		y.size, y.height = y.size+m.value.yaml.size, max(y.height, 1+m.value.yaml.height)
		if f.text != nil && r.peek() == ',' {
			m.gap, m.comma = r.trivia(), r.expect(',')
		}
		f.link(m)
	}
	if f.text != nil {
		f.tail, f.closer = r.trivia(), r.expect(closerOf(opener))
	}
}

func (r *yamlReader) key(f *flow, m *member, n *yaml.Node, depth int) {
	start, name := r.at, n
	if n.Kind == yaml.AliasNode {
		name = n.Alias
	}
	if name.Kind != yaml.ScalarNode {
		r.fail("a key is not text; put text that starts with { or [ in quotes")
		return
	}
	if m.key = []string{name.Value}; n.ShortTag() == "!!merge" {
		m.key[0] = mergeKey
	}
	if r.peek() == '?' && (n.Style != 0 || !strings.HasPrefix(n.Value, "?")) {
		r.expect('?')
	}
	r.value(&flow{src: r.src, yaml: &yamlValue{}}, n, depth)
	if r.peek() == ':' {
		r.expect(':')
	} else {
		f.yaml.sealed = true // a key without a colon, as in {a, b}
	}
	m.head = r.text[start:r.at]
}
