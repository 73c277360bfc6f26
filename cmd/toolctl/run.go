package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/launch"
	"toolctl/internal/mcp"
	"toolctl/internal/resident"
	"toolctl/plugins"
	"toolctl/registry"
)

func (p *program) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Category: groupServers, Usage: "start or reach a server with its secrets, and relay it on stdin and stdout",
		ArgsUsage: "NAME", ArgValidator: takes(1, 1),
		Description: "Agents start this command; export writes it into their files.\n\n" + examples("run github"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "project", Usage: "prefer the workspace's definition to your own"}},
		Action:      p.run,
	}
}

func (p *program) run(ctx context.Context, command *cli.Command) error {
	// A write to an agent that has gone must fail, not kill us. Ignoring the signal would pass on to the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options := gateway.Options{In: p.stdin, Out: p.stdout, Log: p.stderr, Redact: p.redactor.String}
	options.Target.Name = command.Args().First()
	options.Recorder = p.Record(activity.Run)
	defer options.Recorder.Close()
	resident.Shrink() // before the keyring's code adds to what start-up has touched
	entry, prepared, err := p.targetToRun(ctx, options.Target.Name, command.Bool("project"))
	if err != nil {
		return gateway.Refuse(ctx, options, err)
	}
	if entry.Kind == registry.LSP {
		options.Target = prepared.Target
		if err := gateway.Pipe(ctx, options); err != nil {
			return fmt.Errorf("server %q: %w", entry.Name, err)
		}
		return nil
	}
	driver, stop, err := p.Driver(entry.Driver())
	if err != nil {
		return gateway.Refuse(ctx, options, fmt.Errorf("server %q: %w", entry.Name, err))
	}
	defer func() { stop() }()
	options.Target, options.StartupTimeout = prepared.Target, time.Duration(entry.StartupTimeout)
	options.Driver = p.enforced(command, settling{driver}, entry)
	// A server that is started again gets today's definition and secrets, and only if it may still run.
	options.Renew = func(ctx context.Context) (plugins.Driver, plugins.Target, error) {
		p.Secrets.Forget() // the keyring's own tools may have changed one
		entry, prepared, err := p.targetToRun(ctx, entry.Name, command.Bool("project"))
		if err != nil {
			return nil, plugins.Target{}, err
		}
		driver, stopNext, err := p.Driver(entry.Driver())
		if err != nil {
			return nil, plugins.Target{}, err
		}
		stop()
		stop = stopNext
		return p.enforced(command, settling{driver}, entry), prepared.Target, nil
	}
	if err := gateway.Run(ctx, options); err != nil {
		return fmt.Errorf("server %q: %w", entry.Name, prepared.Explain(err))
	}
	return nil
}

func (p *program) enforced(command *cli.Command, driver plugins.Driver, entry *registry.Entry) plugins.Driver {
	return gateway.Enforce(mcp.Bridge(driver), entry, p.approvals(command, entry))
}

// settling gives back what only the start needed, while the server is still busy with its own.
type settling struct{ plugins.Driver }

func (s settling) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	defer resident.Settle()
	return s.Driver.Open(ctx, target, sink)
}

func (p *program) targetToRun(
	ctx context.Context, name string, shared bool,
) (*registry.Entry, *launch.Prepared, error) {
	entry, err := p.Launchable(name, shared)
	if err != nil {
		return nil, nil, err
	}
	prepared, err := p.PrepareToRun(ctx, entry)
	return entry, prepared, err
}
