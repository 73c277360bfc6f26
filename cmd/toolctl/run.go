package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"toolctl/internal/app"
	"toolctl/internal/gateway"
	"toolctl/plugins"
	"toolctl/plugins/stdio"
	"toolctl/registry"
)

func (p *program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Category: groupServers, Usage: "start a server with its secrets, and relay it on stdin and stdout",
		ArgsUsage: "NAME", ArgValidator: takes(1, 1),
		Description: "Agents start this command; export writes it into their files.\n\n" + examples("run github"),
		Action:      p.run,
	}
}

func (p *program) run(ctx context.Context, command *cli.Command) error {
	options := gateway.Options{Driver: stdio.Driver{}, In: p.stdin, Out: p.stdout, Log: p.stderr, Redact: p.redactor.Bytes}
	options.Target.Name = command.Args().First()
	target, err := p.targetToRun(ctx, options.Target.Name)
	if err != nil {
		return gateway.Refuse(ctx, options, err)
	}
	options.Target = target
	return gateway.Run(ctx, options)
}

func (p *program) targetToRun(ctx context.Context, name string) (plugins.Target, error) {
	file, err := p.Registry()
	if err != nil {
		return plugins.Target{}, err
	}
	entries, err := app.Select(file, name)
	if err != nil {
		return plugins.Target{}, err
	}
	if entries[0].Driver() != registry.TransportStdio {
		return plugins.Target{}, fmt.Errorf("there is no driver for the transport %s", entries[0].Driver())
	}
	launch, err := p.Resolver().Resolve(ctx, entries[0])
	if err != nil {
		return plugins.Target{}, err
	}
	return plugins.TargetOf(launch), nil
}
