package splice

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// A TOML fragment is a TOML document of the entry's statements. Its first line
// is a comment that gives the entry's path in that document, as JSON.

func tomlFragment(path Path, body []byte) string {
	line, _ := json.Marshal(path) // strings always encode
	return "# " + string(line) + "\n" + string(body)
}

func tomlFragmentPath(fragment string) (Path, error) {
	line, _, _ := strings.Cut(strings.TrimPrefix(fragment, "#"), "\n")
	var path Path
	if json.Unmarshal([]byte(line), &path) != nil || len(path) == 0 {
		return nil, errors.New("it does not name its entry")
	}
	return path, nil
}

func (t *table) fragment(step string) string {
	entry, _ := t.lookup(step)
	var loose, sections output
	for _, run := range entry.runs() {
		for i, st := range run {
			out := &sections
			if st.isPair() && !entry.contains(st.section) {
				// It needs the header that it stands under to keep its meaning.
				if out = &loose; loose.pending == nil && st.section.own != nil {
					out.add(newHeader(t.tree.src, st.section.key, false).head)
				}
			}
			if i == 0 {
				out.add([]byte("\n\n" + indentOf(st)))
			} else {
				out.add(st.lead)
			}
			st.write(out)
		}
	}
	return tomlFragment(append(slices.Clip(t.key), step), join(loose.pending, sections.pending))
}

// inlineFragment holds the value alone, since it may come back outside its inline table.
func inlineFragment(n inline, step string) string {
	var out output
	out.add([]byte("value = "))
	if m := n.own(step); m != nil {
		m.value.write(&out)
	} else {
		value, _ := inline{n.flow, n.keyOf(step)}.value()
		value, _ = written(value, TOML, 0)
		out.add(baseStyle(n.flow.src).appendValue(nil, value))
	}
	return tomlFragment(Path{"value"}, out.pending)
}

func (t *table) restore(step string, saved *savedEntry) error {
	old, _ := t.lookup(step)
	parent, _ := saved.doc.entry(saved.path)
	from, ok := parent.(*table)
	if !ok {
		return saved.restoreValue(t, step)
	}
	entry, _ := from.lookup(saved.path[len(saved.path)-1])
	if section, fits := t.sectionFor(old, entry); fits {
		return t.replace(old, section, slices.Concat(entry.runs()...))
	}
	if text := saved.valueText(); text != nil && old.own.isPair() {
		old.own.setValue(text)
		return nil
	}
	return saved.restoreValue(t, step)
}

// sectionFor reports whether the saved entry's statements can replace old as
// they are, and returns the section for those that have no header of their own.
func (t *table) sectionFor(old, entry *table) (*table, bool) {
	if !slices.Equal(old.key, entry.key) || t.isList != entry.parent.isList {
		return nil, false
	}
	first := entry.runs()[0][0]
	if !first.isPair() {
		return nil, true
	}
	at := t
	for len(at.key) > len(first.section.key) {
		// A dotted key cannot lead into a table that headers define or imply.
		if at.own != nil || at.isList || !at.isDotted() && at.statements > old.statements {
			return nil, false
		}
		at = at.parent
	}
	return at, at.own != nil || at.parent == nil
}

// replace swaps the statements of old for saved ones, pairs of section first.
func (t *table) replace(old, section *table, saved []*statement) error {
	tree, runs := t.tree, old.runs()
	t.renamed(old.key[len(old.key)-1])
	slot := slices.Index(t.children, old)

	// The first saved statement takes over the place of the old one if it can,
	// so that the comments above stay above it.
	first := runs[0][0]
	inPlace := first.isPair() == saved[0].isPair() && (!first.isPair() || first.section == section)
	prev, lead := first.prev, first.lead
	if inPlace {
		for _, st := range runs[0] {
			tree.connect(prev, st.next)
			st.defines.detach(st)
		}
		runs = runs[1:]
	}
	for _, run := range runs {
		tree.dropRun(run)
	}

	loose := true // no header has been written yet
	for i, from := range saved {
		st := &statement{head: from.head, trail: from.trail, key: from.key, element: from.element}
		if from.isPair() {
			st.value = &flow{src: tree.src, text: from.value.textNow()}
		}
		switch {
		case i == 0 && inPlace:
			st.lead = lead
			tree.link(prev, st)
		case i == 0 && st.isPair():
			section.placePair(st)
		case !st.isPair() && loose:
			tree.insertBlock(t.end(), st, indentOf(from))
		default:
			st.lead = from.lead
			tree.link(prev, st)
		}
		var err error
		if section, err = t.attach(section, st); err != nil {
			return err
		}
		prev, loose = st, loose && st.isPair()
	}
	if t.isList {
		last := len(t.children) - 1
		t.children[slot], t.children[last], t.index = t.children[last], t.children[slot], nil
	}
	return nil
}

func (f *flow) textNow() []byte {
	var out output
	f.write(&out)
	return out.pending
}
