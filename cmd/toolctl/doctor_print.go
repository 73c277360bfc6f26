package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"toolctl/doctor"
	"toolctl/registry"
)

// report prints doctor's results. It ends with finish or with interrupt.
type report struct {
	*program
	json bool
}

func (p *program) startReport(command *cli.Command, entries []*registry.Entry) *report {
	if len(entries) > 0 && isTerminal(p.stderr) {
		p.notef("Checking %s...", counted(len(entries), "server"))
	}
	return &report{program: p, json: command.Bool("json")}
}

// add takes a result as it arrives.
func (*report) add(doctor.Result) {}

// finish prints what add has not, and returns exit code 1 if any result is an error.
func (r *report) finish(all []doctor.Result) (err error) {
	switch {
	case r.json:
		err = r.printJSON(append([]doctor.Result{}, all...))
	case len(all) > 0:
		err = r.printResults(all)
	}
	if err == nil && slices.ContainsFunc(all, func(r doctor.Result) bool { return r.Status == doctor.Error }) {
		return exitCode(1)
	}
	return err
}

// interrupt ends a report that was cut short. It prints no JSON, because a program would take the part for the whole.
func (r *report) interrupt(finished []doctor.Result) {
	if !r.json {
		_ = r.finish(finished) // the interruption is the error
	}
}

func (p *program) printResults(results []doctor.Result) error {
	colours := map[doctor.Status]colour{doctor.Ready: green, doctor.Warning: yellow, doctor.Error: red, doctor.Disabled: grey}
	counts := map[doctor.Status]int{}
	var rows [][]any
	for _, r := range results {
		counts[r.Status]++
		took := "-"
		if r.Status != doctor.Disabled {
			took = elapsed(r.DurationMs)
		}
		rows = append(rows, []any{r.Name, r.Transport, cell{colours[r.Status], string(r.Status)}, took, r.Summary})
	}
	if err := p.printTable([]string{"NAME", "TRANSPORT", "STATUS", "TIME", "SUMMARY"}, rows); err != nil {
		return err
	}
	for _, r := range results {
		if r.Status == doctor.Error || r.Status == doctor.Warning {
			p.printFinding(r)
		}
	}
	var totals []string
	for _, status := range []doctor.Status{doctor.Ready, doctor.Warning, doctor.Error, doctor.Disabled} {
		switch count := counts[status]; {
		case count == 0:
		case status == doctor.Warning || status == doctor.Error:
			totals = append(totals, counted(count, string(status)))
		default:
			totals = append(totals, fmt.Sprint(count, " ", status))
		}
	}
	p.printf("\n%s", strings.Join(totals, ", "))
	return nil
}

func (p *program) printFinding(r doctor.Result) {
	p.printf("\n%s: %s\n  detail  %s", r.Name, r.Summary, r.Detail)
	label := "stderr"
	for _, line := range r.Stderr {
		p.printf("  %-6s  | %s", label, line)
		label = ""
	}
	p.printf("  fix     %s", r.Fix)
}

func elapsed(milliseconds int64) string {
	if milliseconds < 1000 {
		return fmt.Sprintf("%dms", milliseconds)
	}
	return fmt.Sprintf("%.1fs", float64(milliseconds)/1000)
}
