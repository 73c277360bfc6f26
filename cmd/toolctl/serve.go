package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"toolctl/internal/app"
	"toolctl/internal/gateway"
	"toolctl/internal/gateway/search"
	"toolctl/internal/mcp"
	"toolctl/internal/resident"
	"toolctl/plugins"
	"toolctl/registry"
)

const (
	// logBacklog is how many lines may wait for an agent that does not read stderr, and logLineSize how long each may be.
	logBacklog  = 256
	logLineSize = 8 << 10
)

func (p *program) serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Category: groupServers, Usage: "offer all servers and the LSP tools as one server on stdin and stdout",
		ArgValidator: takes(0, 0),
		Description:  "Agents start this command; export --mode gateway writes it into their files.\n\n" + examples("serve", "serve --agent codex --toolset review", "serve --http 8931"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "agent", Usage: "only the servers that are for the agent `ID`"},
			p.toolsetFlag(),
			&cli.BoolFlag{Name: "project", Usage: "mark a project's entry; the same servers are served"},
			&cli.BoolFlag{Name: "search", Usage: "list only a search tool and a call tool; tools that may write then need approval"},
			&cli.BoolFlag{Name: "resource-tools", Usage: "add tools that list and read resources and prompts"},
			httpFlag(), printTokenFlag(),
		},
		Action: p.serve,
	}
}

// serve stacks the drivers, from the servers up to the agent.
func (p *program) serve(ctx context.Context, command *cli.Command) error {
	if command.Bool("print-token") {
		return p.printGatewayToken(ctx)
	}
	// A write to an agent that has gone must fail, so that the servers are still stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	resident.Shrink()
	log, flush := p.backgroundLog()
	defer flush()
	stdio := gateway.Options{Target: plugins.Target{Name: "toolctl"}, In: p.stdin, Out: p.stdout, Log: p.stderr, Redact: p.redactor.String}
	core, stop, err := p.Gateway(app.ServeOptions{
		Agent: command.String("agent"), Version: buildVersion(), ResourceTools: command.Bool("resource-tools"), LSPIdle: lspIdle, Log: log,
		Search: command.Bool("search"), Started: resident.Settle,
		Approvals: func(entry *registry.Entry) gateway.Approvals { return p.approvals(command, entry) },
	})
	if err != nil {
		if command.IsSet("http") {
			return err
		}
		return gateway.Refuse(ctx, stdio, err)
	}
	defer stop()

	var driver plugins.Driver = core
	if command.Bool("search") {
		driver = search.Wrap(driver, search.Options{Servers: core.ToolServers, Report: func(line string) { log("toolctl: " + line) }})
	}
	driver = mcp.Front(driver)

	if command.IsSet("http") {
		return p.serveHTTP(ctx, command.String("http"), stdio.Target, driver)
	}
	stdio.Driver = driver
	return gateway.Run(ctx, stdio)
}

// backgroundLog writes to stderr without ever waiting for it, and drops what does not fit.
func (p *program) backgroundLog() (log func(line string), flush func()) {
	lines, flushed := make(chan string, logBacklog), make(chan struct{})
	go func() {
		defer close(flushed)
		for line := <-lines; line != ""; line = <-lines {
			_, _ = fmt.Fprint(p.stderr, line) // There is nowhere else to say it.
		}
	}()
	offer := func(line string) {
		select {
		case lines <- line:
		default:
		}
	}
	return func(line string) { offer(fmt.Sprintf("%.*s\n", logLineSize, line)) }, func() {
		offer("")
		select {
		case <-flushed:
		case <-time.After(time.Second):
		}
	}
}
