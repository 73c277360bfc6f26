package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"toolctl/doctor"
	"toolctl/internal/app"
)

func (p *program) showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Category: groupRegistry, Usage: "show one server's definition and where it is exported",
		ArgsUsage: "NAME", ArgValidator: takes(1, 1), Description: examples("show github"),
		Flags: []cli.Flag{jsonFlag()}, Action: p.show,
	}
}

func (p *program) show(_ context.Context, command *cli.Command) error {
	listings, err := p.app.List(command.Args().First())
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
		{cell{grey, "defined in"}, fmt.Sprintf("%s (%s layer)", p.app.Short(listing.File), listing.Layer)},
		{cell{grey, "secrets"}, joined(listing.Secrets)},
	}
	rows = append(rows, healthRows(listing)...)
	rows = append(rows, []any{cell{grey, "last used"}, app.Ago(listing.LastUsed)})
	if listing.Unavailable != "" {
		rows = append(rows, []any{cell{grey, "unavailable"}, listing.Unavailable + "; " + listing.Fix})
	}
	if listing.Note != "" {
		rows = append(rows, []any{cell{grey, "note"}, listing.Note})
	}
	for _, export := range listing.Exports {
		label := "exported to"
		if export.IsOnlyImported {
			label = "imported from"
		}
		rows = append(rows, []any{cell{grey, label}, fmt.Sprintf("%s (%s)", export.Agent, p.app.Short(export.File))})
	}
	if err := p.printTable(nil, rows); err != nil {
		return err
	}
	text, err := listing.Definition.TOML()
	p.printf("\n%s", strings.TrimSpace(text))
	return err
}

func healthRows(listing app.Listing) [][]any {
	label, health := cell{grey, "health"}, listing.Health
	switch {
	case health == nil:
		return [][]any{{label, "not checked; run toolctl doctor " + listing.Name}}
	case health.Stale:
		return [][]any{{label, "stale: the definition changed after the last check; run toolctl doctor " + listing.Name}}
	}
	status := verdictCell(doctor.Status(health.Status))
	status.text += ": " + health.Summary
	rows := [][]any{{label, status}, {cell{grey, "checked"}, health.CheckedAt.Local().Format("2006-01-02 15:04")}}
	if health.Fix != "" {
		rows = append(rows, []any{cell{grey, "fix"}, health.Fix})
	}
	return rows
}
