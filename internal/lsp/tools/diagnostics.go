package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolctl/internal/lsp"
)

const severityError = 1

// problem is a language server's diagnostic with its file.
type problem struct {
	file *file
	lsp.Diagnostic
}

// compareProblems puts errors first, so that the limit never hides one behind hints.
func compareProblems(a, b problem) int {
	return cmp.Or(
		cmp.Compare(a.Severity, b.Severity), compareSpots(spot{a.file, a.Range.Start}, spot{b.file, b.Range.Start}),
		strings.Compare(a.Message, b.Message), strings.Compare(a.Code, b.Code),
	)
}

// diagnostic is a problem as an answer gives it.
type diagnostic struct {
	place
	EndLine      int    `json:"endLine"`
	EndCharacter int    `json:"endCharacter"`
	Severity     string `json:"severity"`
	Message      string `json:"message"`
	Code         string `json:"code,omitempty"`
	Source       string `json:"source,omitempty"`
}

func (d diagnostic) String() string {
	text := fmt.Sprintf("%s: %s: %s", d.position(), d.Severity, strings.ReplaceAll(d.Message, "\n", "\n  "))
	if origin := strings.TrimSpace(d.Source + " " + d.Code); origin != "" {
		text += " [" + origin + "]"
	}
	if d.Text != "" {
		text += "\n  | " + d.Text
	}
	return text
}

func (q *inquiry) diagnostics(ctx context.Context) (Answer, error) {
	var (
		problems []problem
		checked  []string
		failures []Answer
	)
	for _, name := range append([]string{q.File}, q.MoreFiles...) {
		in, found, err := q.problemsOf(ctx, name)
		switch {
		case err == nil:
			problems, checked = append(problems, found...), append(checked, in.name)
		case len(q.MoreFiles) == 0 || ctx.Err() != nil:
			return Answer{}, err
		default:
			failures = append(failures, failure(q.engine, err))
		}
	}
	slices.SortStableFunc(problems, compareProblems)
	problems = slices.CompactFunc(problems, func(a, b problem) bool { return compareProblems(a, b) == 0 })
	shown := make([]diagnostic, min(len(problems), q.Limit))
	for i := range shown {
		p := problems[i]
		end := q.place(spot{p.file, p.Range.End})
		shown[i] = diagnostic{
			place: q.place(spot{p.file, p.Range.Start}), EndLine: end.Line, EndCharacter: end.Character,
			Severity: [...]string{"error", "warning", "information", "hint"}[p.Severity-severityError],
			Message:  excerpt(q.engine.Redact(p.Message), 0, proseWidth), Code: p.Code, Source: cmp.Or(p.Source, p.Profile),
		}
	}
	text := lines(shown)
	if len(shown) == 0 && len(checked) > 0 {
		text = "No diagnostics in " + strings.Join(checked, ", ") + "."
	}
	answer := q.answer(text, map[string]any{"diagnostics": shown}, len(shown), len(problems))
	answer.HasErrors = len(problems) > 0 && problems[0].Severity == severityError
	if len(failures) > 0 {
		answer.Failure = lines(failures)
		answer.Data["code"], answer.Data["message"] = failures[0].Data["code"], answer.Failure
	}
	return answer, nil
}

func (q *inquiry) problemsOf(ctx context.Context, name string) (*file, []problem, error) {
	in, err := q.open(name)
	if err != nil {
		return nil, nil, err
	}
	found, notes, err := q.engine.Diagnostics(ctx, in.path)
	q.addNotes(notes)
	problems := make([]problem, len(found))
	for i, d := range found {
		if d.Severity < severityError || d.Severity > 4 { // the protocol leaves this to the client
			d.Severity = severityError
		}
		problems[i] = problem{in, d}
	}
	return in, problems, err
}
