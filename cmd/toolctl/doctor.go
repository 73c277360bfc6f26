package main

import (
	"context"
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
	report := p.startReport(command, entries)
	checker := doctor.Doctor{Preparer: p.Preparer(), Drivers: drivers, Timeout: time.Duration(timeout), Version: buildVersion()}
	results, err := checker.Check(ctx, entries, report.add)
	if err != nil {
		report.interrupt(results)
		return err
	}
	if len(entries) == 0 && !command.Bool("json") {
		p.notef(howToBegin)
	}
	return report.finish(results)
}
