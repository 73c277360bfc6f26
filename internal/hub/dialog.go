package hub

import (
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// dialog takes the place of the tab. With fields it is a form, with choices a menu, with only accept a question, and else a page to read.
type dialog struct {
	title   string
	facts   []fact
	fields  []*field
	choices []choice
	// verb names what accept does.
	verb   string
	accept func() tea.Cmd
	// mustRead holds back a yes until the last line has been on the screen.
	mustRead bool
	// problem is why the form was refused.
	problem []fact
	// back is the dialog that esc returns to.
	back *dialog

	cursor, top int
	hasMore     bool
}

type choice struct {
	text, remark string
	do           func() tea.Cmd
}

// open shows a dialog. One that arrives late waits behind the open one, whose keys it would otherwise take.
func (m *model) open(d *dialog) tea.Cmd {
	if m.dialog != nil {
		m.waiting = append(m.waiting, d)
		return nil
	}
	m.dialog, m.filtering, d.hasMore = d, false, true
	return nil
}

func (m *model) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	d, name := m.dialog, key.String()
	step, isMove := stepOf(name, m.height/2)
	switch {
	case name == "esc":
		m.dialog = d.back
	case len(d.fields) > 0:
		return d.pressInForm(key)
	case isMove && len(d.choices) > 0:
		d.cursor = max(0, min(d.cursor+step, len(d.choices)-1))
	case isMove:
		d.top = max(0, d.top+step)
	case name == "enter" && len(d.choices) > 0:
		m.dialog = nil
		return d.choices[d.cursor].do()
	case name == "y" && d.accept != nil && d.mustRead && d.hasMore:
		d.top += m.height / 2
	case name == "y" && d.accept != nil:
		m.dialog = nil
		return d.accept()
	case name == "q", name == "n", name == "enter" && d.accept == nil:
		m.dialog = nil
	}
	return nil
}

func (d *dialog) pressInForm(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "enter" && d.cursor == len(d.fields)-1:
		d.problem = nil
		return d.accept()
	case name == "enter", name == "tab", name == "down":
		d.cursor = (d.cursor + 1) % len(d.fields)
	case name == "shift+tab", name == "up":
		d.cursor = (d.cursor + len(d.fields) - 1) % len(d.fields)
	default:
		d.fields[d.cursor].press(key)
	}
	return nil
}

func (m *model) dialogLines(height int) (lines []string, keys string) {
	d := m.dialog
	lines = append([]string{""}, m.paragraphs(d.facts)...)
	var below []string
	if len(d.facts) > 0 && len(d.fields)+len(d.choices) > 0 {
		lines = append(lines, "")
	}
	cursorLine := len(lines) + d.cursor
	lines = append(lines, m.entryLines(d)...)
	if len(d.fields) > 0 {
		below = m.paragraphs([]fact{{}, {text: d.fields[d.cursor].help, style: faint}})
		if d.problem != nil {
			below = append(m.paragraphs(append([]fact{{}}, d.problem...)), below...)
		}
		below = below[:min(len(below), height*2/3)]
	}
	room := max(1, height-1-len(below))
	if len(d.fields)+len(d.choices) > 0 {
		d.top = max(0, cursorLine-room+1)
	}
	d.top = min(d.top, max(0, len(lines)-room))
	d.hasMore = d.top+room < len(lines)
	remark := ""
	if d.hasMore {
		remark = styled(yellow, "↓ more")
	}
	return slices.Concat([]string{m.rule(m.paint(bold, d.title), remark)}, lines[d.top:min(len(lines), d.top+room)], below), d.keys()
}

// entryLines draws a form's fields or a menu's choices.
func (m *model) entryLines(d *dialog) (lines []string) {
	var labels []string
	for _, f := range d.fields {
		labels = append(labels, f.label)
	}
	for _, c := range d.choices {
		labels = append(labels, c.text)
	}
	width := 0
	for _, label := range labels {
		width = min(max(width, ansi.StringWidth(label)), m.width/2)
	}
	for i, label := range labels {
		marker, in := "   ", plain
		if i == d.cursor {
			marker, in = styled(accent, " > "), bold
		}
		line := marker + fit(m.paint(in, label), width) + "  "
		if len(d.fields) > 0 {
			line += m.fieldLine(d.fields[i], i == d.cursor, m.width-width-5)
		} else {
			line += m.paint(faint, d.choices[i].remark)
		}
		lines = append(lines, line)
	}
	return lines
}

func (d *dialog) keys() string {
	switch {
	case len(d.fields) > 0 && d.cursor == len(d.fields)-1:
		return hints("enter", d.verb, "↑↓", "field", "esc", "cancel")
	case len(d.fields) > 0:
		return hints("enter", "next", "↑↓", "field", "esc", "cancel")
	case len(d.choices) > 0:
		return hints("enter", "choose", "↑↓", "move", "esc", "cancel")
	case d.accept != nil && d.mustRead && d.hasMore:
		return hints("↓", "read to the end first", "n", "cancel")
	case d.accept != nil:
		return hints("y", d.verb, "n", "cancel", "↑↓", "scroll")
	}
	return hints("↑↓", "scroll", "esc", "back")
}
