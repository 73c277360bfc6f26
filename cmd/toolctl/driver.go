package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"toolctl/plugins/builtin"
)

// driverCommand is how toolctl starts itself as a plugin.
func driverCommand() *cli.Command {
	return &cli.Command{
		Name: builtin.Command, Hidden: true, Usage: "serve a built-in driver", ArgsUsage: "NAME", ArgValidator: takes(1, 1),
		Action: func(_ context.Context, command *cli.Command) error { return builtin.Serve(command.Args().First()) },
	}
}
