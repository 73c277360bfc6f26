package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"
)

func (p *program) showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Category: groupRegistry, Usage: "show one server's definition and where it is exported",
		ArgsUsage: "NAME", ArgValidator: takes(1, 1), Description: examples("show github"),
		Flags: []cli.Flag{jsonFlag()}, Action: p.show,
	}
}

func (p *program) show(_ context.Context, command *cli.Command) error {
	listings, err := p.List(command.Args().First())
	if err != nil {
		return err
	}
	listing := listings[0]
	if command.Bool("json") {
		return p.printJSON(listing)
	}
	rows := [][]any{
		{cell{grey, "name"}, listing.Name},
		{cell{grey, "transport"}, listing.Transport},
		{cell{grey, "state"}, stateCell(listing)},
		{cell{grey, "defined in"}, p.Short(listing.File)},
		{cell{grey, "secrets"}, joined(listing.Secrets)},
	}
	for _, export := range listing.Exports {
		rows = append(rows, []any{cell{grey, "exported to"}, fmt.Sprintf("%s (%s)", export.Agent, p.Short(export.File))})
	}
	if err := p.printTable(nil, rows); err != nil {
		return err
	}
	text, err := listing.Definition.TOML()
	p.printf("\n%s", strings.TrimSpace(text))
	return err
}
