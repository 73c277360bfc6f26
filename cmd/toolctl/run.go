package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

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
	// A write to an agent that has gone must fail, not kill us. Ignoring the signal would pass on to the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options := gateway.Options{Driver: stdio.Driver{}, In: p.stdin, Out: p.stdout, Log: p.stderr, Redact: p.redactor.Bytes}
	options.Target.Name = command.Args().First()
	entry, target, err := p.targetToRun(ctx, options.Target.Name)
	if err != nil {
		return gateway.Refuse(ctx, options, err)
	}
	options.Target = target
	options.Driver = gateway.Enforce(options.Driver, entry, p.approvals(command, entry))
	if err := gateway.Run(ctx, options); err != nil {
		return fmt.Errorf("server %q: %w", target.Name, err)
	}
	return nil
}

func (p *program) targetToRun(ctx context.Context, name string) (*registry.Entry, plugins.Target, error) {
	file, err := p.Registry()
	if err != nil {
		return nil, plugins.Target{}, err
	}
	entries, err := app.Select(file, name)
	if err != nil {
		return nil, plugins.Target{}, err
	}
	if !entries[0].IsEnabled() {
		return nil, plugins.Target{}, fmt.Errorf("server %q: it is disabled; run toolctl enable %s", name, name)
	}
	if entries[0].Driver() != registry.TransportStdio {
		return nil, plugins.Target{}, fmt.Errorf("server %q: run starts only MCP servers on stdio, not %s; see toolctl show %s", name, entries[0].Driver(), name)
	}
	prepared, err := p.Preparer().Prepare(ctx, entries[0])
	if err != nil {
		return nil, plugins.Target{}, err
	}
	return entries[0], prepared.Target, nil
}
