package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"toolctl/internal/hub"
)

func (p *program) hubCommand() *cli.Command {
	return &cli.Command{
		Name: "hub", Category: groupServers, Usage: "see and manage everything in a full-screen interface",
		ArgValidator: takes(0, 0), Description: "In the hub, ? lists the keys and q quits.\n\n" + examples("hub"), Action: p.hub,
	}
}

func (p *program) hub(ctx context.Context, command *cli.Command) error {
	if !isTerminal(p.stdin) || !isTerminal(p.stdout) || os.Getenv("TERM") == "dumb" {
		return errors.New("the hub needs a terminal; in a script, use toolctl list, search, status and activity, which take --json")
	}
	options := hub.Options{Home: command.String("home"), Root: command.String("root"), Version: buildVersion()}
	options.Command = func(args ...string) error {
		code := execute(ctx, append([]string{"toolctl", "--home", options.Home, "--root", options.Root}, args...), p.stdin, p.stdout, p.stderr)
		if code != 0 || args[0] != "edit" {
			_, _ = p.ask(ctx, "\nPress Enter to return to the hub.") // the hub's screen would hide what was printed
		}
		if code != 0 {
			return fmt.Errorf("toolctl %s did not finish", args[0])
		}
		return nil
	}
	return hub.Run(ctx, options, p.stdin, p.stdout)
}
