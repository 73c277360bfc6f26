package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/urfave/cli/v3"
)

func (p *program) searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Category: groupCatalog, Usage: "find servers in the built-in list and the catalogs",
		ArgsUsage: "[TERM]", Description: examples("search", "search database --json"),
		Flags: []cli.Flag{jsonFlag()}, Action: p.search,
	}
}

func (p *program) search(ctx context.Context, command *cli.Command) error {
	records, notes, err := p.Search(ctx, strings.Join(command.Args().Slice(), " "))
	p.printNotes(notes)
	switch {
	case err != nil:
		return err
	case command.Bool("json"):
		return p.printJSON(records)
	case len(records) == 0:
		p.notef("No server matches. Catalogs match only part of a name, so try a shorter term.")
		return nil
	}
	var rows [][]any
	for _, record := range records {
		version := cell{plain, record.Version}
		if record.Status != "active" {
			version = cell{yellow, record.Version + " (" + record.Status + ")"}
		}
		rows = append(rows, []any{record.ID, version, record.Catalog, cmp.Or(record.Category, "-"), ansi.Truncate(record.Description, 70, "...")})
	}
	if err := p.printTable([]string{"ID", "VERSION", "CATALOG", "CATEGORY", "DESCRIPTION"}, rows); err != nil {
		return err
	}
	p.notef("Install one with toolctl install ID")
	return nil
}

func (c console) printNotes(notes []string) {
	for _, note := range notes {
		c.notef("Note: %s", note)
	}
}
