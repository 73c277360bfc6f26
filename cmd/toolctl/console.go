package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"toolctl/internal/termtext"
	"toolctl/secrets"
)

// console is the only way that commands print. Whatever passes through it has lost known secret values,
// and any control codes that came with a user's or a server's text.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	redactor       *secrets.Redactor
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) console {
	return console{stdin: stdin, stdout: stdout, stderr: stderr, redactor: &secrets.Redactor{}}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// colour is an ANSI foreground colour. All have the same length, which keeps a table's columns straight.
type colour string

const (
	plain  colour = "\x1b[39m"
	red    colour = "\x1b[31m"
	green  colour = "\x1b[32m"
	yellow colour = "\x1b[33m"
	cyan   colour = "\x1b[36m"
	grey   colour = "\x1b[90m"
)

// painter returns a function that colours clean text for stdout, if that is wanted.
func (c console) painter() func(colour, string) string {
	if !isTerminal(c.stdout) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return func(_ colour, text string) string { return text }
	}
	return func(in colour, text string) string { return string(in) + text + string(plain) }
}

// clean makes text safe to show. Line breaks and tabs stay.
func (c console) clean(text string) string {
	return termtext.ReplaceControls(strings.ReplaceAll(c.redactor.String(text), "\r\n", "\n"), string(unicode.ReplacementChar))
}

// printf writes one line of the result.
func (c console) printf(format string, args ...any) {
	fmt.Fprintln(c.stdout, c.clean(fmt.Sprintf(format, args...)))
}

// notef writes one line that is not the result.
func (c console) notef(format string, args ...any) {
	fmt.Fprintln(c.stderr, c.clean(fmt.Sprintf(format, args...)))
}

// printJSON writes the result for a program. Its producer masks credentials; this is the last line of defence.
func (c console) printJSON(value any) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := c.stdout.Write(c.redactor.JSON(buffer.Bytes()))
	return err
}

// cell is a table's text with a colour. A row may mix cells with any other values.
type cell struct {
	colour colour
	text   string
}

// printTable aligns the rows under the heading, which may be empty.
func (c console) printTable(heading []string, rows [][]any) error {
	paint, oneLine := c.painter(), strings.NewReplacer("\n", " ", "\t", " ")
	if len(heading) > 0 {
		var first []any
		for _, title := range heading {
			first = append(first, cell{grey, title})
		}
		rows = append([][]any{first}, rows...)
	}
	var lines [][]string
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, value := range row {
			shown, ok := value.(cell)
			if !ok {
				shown = cell{plain, fmt.Sprint(value)}
			}
			texts[i] = paint(shown.colour, oneLine.Replace(c.clean(shown.text)))
		}
		lines = append(lines, texts)
	}
	return c.printColumns(lines)
}

// printColumns aligns text that is already safe to show.
func (c console) printColumns(rows [][]string) error {
	var buffer bytes.Buffer
	table := tabwriter.NewWriter(&buffer, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := buffer.WriteTo(c.stdout)
	return err
}

func (c console) printDiff(diff string) {
	paint := c.painter()
	var text strings.Builder
	for line := range strings.Lines(c.clean(diff)) {
		in, marked := map[byte]colour{'+': green, '-': red, '@': cyan}[line[0]]
		if marked {
			line = paint(in, strings.TrimSuffix(line, "\n")) + "\n"
		}
		text.WriteString(line)
	}
	fmt.Fprint(c.stdout, text.String())
}

// joined lists words in a table's cell.
func joined(words []string) string {
	if len(words) == 0 {
		return "-"
	}
	return strings.Join(words, ",")
}

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
