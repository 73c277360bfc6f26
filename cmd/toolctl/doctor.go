package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"toolctl/doctor"
	"toolctl/internal/app"
	"toolctl/plugins/builtin"
	"toolctl/registry"
)

func (p *program) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Category: groupServers, Usage: "start the servers, and say what is wrong with any that fail", ArgsUsage: "[NAME...]",
		Description: examples("doctor", "doctor github --timeout 2m", "doctor --json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "timeout", Usage: "give each server `TIME` to answer, such as 10s", DefaultText: "its startup_timeout, or " + registry.DefaultStartupTimeout.String()},
			jsonFlag(),
		},
		Action: p.doctor,
	}
}

func (p *program) doctor(ctx context.Context, command *cli.Command) error {
	var timeout registry.Duration
	if command.IsSet("timeout") {
		if err := timeout.UnmarshalText([]byte(command.String("timeout"))); err != nil {
			return usagef(command, "--timeout: %v", err)
		}
	}
	file, err := p.Registry()
	if err != nil {
		return err
	}
	entries, err := app.Select(file, command.Args().Slice()...)
	if err != nil {
		return err
	}
	drivers, stop, err := builtin.Hosted()
	if err != nil {
		return err
	}
	defer stop()
	if len(entries) > 0 && isTerminal(p.stderr) {
		p.notef("Checking %s...", counted(len(entries), "server"))
	}
	checker := doctor.Doctor{Preparer: p.Preparer(), Drivers: drivers, Timeout: time.Duration(timeout), Version: buildVersion()}
	results, interruption := checker.Check(ctx, entries, nil)
	switch {
	case command.Bool("json") && interruption != nil: // a program would take a part for the whole
	case command.Bool("json"):
		err = p.printJSON(results)
	case len(entries) == 0:
		p.notef(howToBegin)
	case len(results) > 0:
		err = p.printResults(results)
	}
	switch {
	case interruption != nil:
		return interruption
	case err == nil && slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Status == doctor.Error }):
		return exitCode(1)
	}
	return err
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
