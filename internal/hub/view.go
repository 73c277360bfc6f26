package hub

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

const (
	minWidth, minHeight = 40, 12
	maxNoticeLines      = 4
	columnGap           = 2
	// Below narrowWidth there is no room for every tab's title, or for every column.
	narrowWidth = 64
)

// sheet is what a tab shows: a table, and below it the chosen row's details.
type sheet struct {
	// sections are what the left and right keys choose from, and section is the chosen one.
	sections []string
	section  int
	// banner stands above the table.
	banner  []fact
	heading []string
	rows    []row
	// empty stands in for a table with no rows.
	empty []fact
	// focus, unless zero, is the column that the cursor is in.
	focus int
	// searched says that the rows already match the filter.
	searched bool
}

type row struct {
	key, title string
	cells      []span
	detail     func() []fact
}

// sheet is the shown tab's, less the rows that the filter hides.
func (m *model) sheet() sheet {
	shown := m.tabs[m.current].sheet()
	filter := strings.ToLower(m.place().filter.value())
	if filter == "" || len(shown.rows) == 0 || shown.searched && !m.filtering {
		return shown
	}
	shown.rows = slices.DeleteFunc(shown.rows, func(r row) bool {
		return !slices.ContainsFunc(r.cells, func(cell span) bool { return strings.Contains(strings.ToLower(cell.text), filter) })
	})
	shown.empty = []fact{{text: "Nothing here matches. Press esc to clear the filter."}}
	if shown.searched {
		shown.empty = []fact{{text: "Press enter to search the catalogs."}}
	}
	return shown
}

func (m *model) View() tea.View {
	screen := m.screen()
	if m.isLight {
		screen = forLightBackground(screen)
	}
	view := tea.NewView(screen)
	view.AltScreen = true
	return view
}

func (m *model) isTooSmall() bool { return m.width < minWidth || m.height < minHeight }

func (m *model) screen() string {
	if m.isTooSmall() {
		return fmt.Sprintf("The hub needs %dx%d.\nPress q to quit.", minWidth, minHeight)
	}
	status := m.statusLines()
	height := m.height - 2 - len(status)
	var body []string
	var keys string
	if m.dialog != nil {
		body, keys = m.dialogLines(height)
	} else {
		body, keys = m.sheetLines(height), m.keyLine()
	}
	lines := slices.Concat([]string{m.tabLine()}, exactly(body, height), status, []string{keys})
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return strings.Join(lines, "\n")
}

func (m *model) tabLine() string {
	line := styled(bold, " toolctl ")
	for i, t := range m.tabs {
		switch number := styled(faint, fmt.Sprint(i+1)); {
		case i == m.current:
			line += styled(accent, fmt.Sprintf(" [%d %s]", i+1, t.title()))
		case m.width < narrowWidth:
			line += " " + number
		default:
			line += fmt.Sprintf("  %s %s ", number, t.title())
		}
	}
	workspace := m.paint(faint, m.app.Short(m.app.Workspace))
	if room := m.width - ansi.StringWidth(line+workspace) - 1; room > 1 {
		line += strings.Repeat(" ", room) + workspace
	}
	return line
}

func (m *model) statusLines() []string {
	lines := m.paragraphs(m.notice)
	if limit := min(maxNoticeLines, m.height/4); len(lines) > limit {
		lines = append(lines[:limit-1], styled(faint, " … press m for the whole message"))
	}
	if len(m.busy) > 0 {
		lines = append(lines, " "+m.paint(yellow, strings.Join(m.busy, "; ")+"…"))
	}
	return append([]string{m.rule("", "")}, lines...)
}

func hints(pairs ...string) (line string) {
	for pair := range slices.Chunk(pairs, 2) {
		line += " " + styled(accent, pair[0]) + " " + pair[1] + " "
	}
	return line
}

// keyLine shows as many keys as fit, and always the way to the rest and the way out.
func (m *model) keyLine() string {
	if m.filtering {
		return hints("enter", "done", "esc", "clear")
	}
	line, last := "", hints("?", "keys", "q", "quit")
	for _, bound := range m.bindings() {
		if bound.label == "" {
			continue
		}
		if next := hints(strings.Replace(bound.key, "right", "←→", 1), bound.label); ansi.StringWidth(line+next+last) <= m.width {
			line += next
		}
	}
	return line + last
}

func (m *model) sheetLines(height int) []string {
	shown, at := m.sheet(), m.place()
	position := ""
	if len(shown.rows) > 0 {
		position = styled(faint, fmt.Sprintf("%d/%d", at.index+1, len(shown.rows)))
	}
	lines := []string{m.rule(m.sectionLine(shown), position)}
	if m.filtering || at.filter.value() != "" {
		lines = append(lines, " "+styled(accent, "/ ")+m.fieldLine(&at.filter, m.filtering, m.width-4))
	}
	banner := m.paragraphs(shown.banner)
	lines = append(lines, banner[:min(len(banner), 2)]...)
	if len(shown.rows) == 0 {
		return slices.Concat(lines, []string{""}, m.paragraphs(shown.empty))
	}
	// The table's height does not depend on the message, so that rows stay where they are.
	visible := max(1, min(len(shown.rows), m.height/2-1-len(lines)))
	at.index = min(at.index, len(shown.rows)-1)
	at.top = max(min(at.top, at.index, len(shown.rows)-visible), at.index-visible+1)
	lines = append(lines, m.tableLines(shown, at.top, visible, at.index)...)

	chosen := shown.rows[at.index]
	detail, remark := m.paragraphs(chosen.detail()), ""
	if len(lines)+1+len(detail) > height {
		remark = styled(faint, "enter shows all")
	}
	return slices.Concat(lines, []string{m.rule(m.paint(bold, chosen.title), remark)}, detail)
}

// sectionLine lists all sections if they fit, and else the chosen one.
func (m *model) sectionLine(shown sheet) string {
	var names []string
	for i, name := range shown.sections {
		if i == shown.section {
			names = append(names, m.paint(accent, "["+name+"]"))
		} else {
			names = append(names, m.paint(plain, name))
		}
	}
	if line := strings.Join(names, " "); ansi.StringWidth(line) < m.width-16 {
		return line
	}
	return "← " + names[shown.section] + " →"
}

func (m *model) tableLines(shown sheet, top, count, cursor int) []string {
	widths := make([]int, len(shown.heading))
	for column, title := range shown.heading {
		widths[column] = ansi.StringWidth(title)
		for _, r := range shown.rows {
			widths[column] = min(max(widths[column], ansi.StringWidth(r.cells[column].text)), m.width)
		}
	}
	if m.width < narrowWidth && shown.focus == 0 {
		widths = widths[:min(len(widths), m.width/13)]
	}
	columns := fitColumns(widths, shown.focus, m.width-2)
	heading := "  "
	for _, column := range columns {
		heading += fit(m.paint(faint, shown.heading[column]), widths[column]) + strings.Repeat(" ", columnGap)
	}
	lines := []string{fit(strings.TrimRight(heading, " "), m.width)}
	for index := top; index < top+count; index++ {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cell := shown.rows[index].cells[column]
			if index == cursor && column == shown.focus {
				cell.style = inverse
			}
			cells[i] = fit(m.paint(cell.style, cell.text), widths[column])
		}
		marker := "  "
		if index == cursor {
			marker = styled(accent, "> ")
		}
		lines = append(lines, marker+strings.Join(cells, strings.Repeat(" ", columnGap)))
	}
	return lines
}

// fitColumns narrows the widest columns until all fit. A grid scrolls instead, to keep its focus in sight.
func fitColumns(widths []int, focus, room int) (columns []int) {
	for column := range widths {
		columns = append(columns, column)
	}
	excess := func() int {
		total := -columnGap
		for _, column := range columns {
			total += widths[column] + columnGap
		}
		return total - room
	}
	for focus > 0 && len(columns) > 2 && excess() > 0 {
		if last := len(columns) - 1; columns[last] > focus {
			columns = columns[:last]
		} else {
			columns = slices.Delete(columns, 1, 2)
		}
	}
	for range max(0, excess()) {
		widest := slices.MaxFunc(columns, func(a, b int) int { return widths[a] - widths[b] })
		widths[widest] = max(1, widths[widest]-1)
	}
	return columns
}
