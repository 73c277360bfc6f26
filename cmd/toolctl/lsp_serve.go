package main

import (
	"context"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"toolctl/internal/activity"
	"toolctl/internal/lsp/tools"
	"toolctl/internal/resident"
)

const (
	lspIdle = 10 * time.Minute
	// lspGrace is how long open calls may still take once the agent has closed the bridge's input.
	lspGrace = 5 * time.Second
)

func (p *program) lspServeCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "offer the language servers as MCP tools on stdin and stdout", ArgValidator: takes(0, 0),
		Description: "Agents start this command; export writes it into their files.\n\n" + examples("lsp serve --root ."),
		Flags: []cli.Flag{&cli.Int64Flag{
			Name: "idle-ms", Value: lspIdle.Milliseconds(), Usage: "stop a language server after `N` idle milliseconds; 0 for never",
		}},
		Action: p.lspServe,
	}
}

func (p *program) lspServe(ctx context.Context, command *cli.Command) error {
	idle := command.Int64("idle-ms")
	if idle < 0 || idle > int64(math.MaxInt64/time.Millisecond) {
		return usagef(command, "--idle-ms must be a number of milliseconds, or 0 for never")
	}
	// A write to an agent that has gone must fail, so that the language servers are still stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options := p.LSPOptions(time.Duration(idle) * time.Millisecond)
	options.Recorder = p.Record(activity.LSP)
	defer options.Recorder.Close()
	pool := tools.NewPool(options, p.redactor.Known)
	defer pool.Close()
	server := tools.NewServer(pool, buildVersion())
	tools.Record(server, options.Recorder)
	go func() {
		for order := range options.Recorder.Orders() {
			pool.SetRunning(order.Server, order.Start)
		}
	}()
	resident.Shrink()
	return tools.Serve(ctx, server, p.stdin, p.stdout, lspGrace)
}
