package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"toolctl/doctor"
	"toolctl/internal/app"
)

const howToBegin = `No servers are registered yet. To begin:
  toolctl add NAME -- COMMAND [ARG...]   register a local server
  toolctl add NAME --url URL             register a remote server
  toolctl import                         take over the servers that your agents have`

func (p *program) listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Aliases: []string{"ls"}, Category: groupRegistry, Usage: "list the registered servers",
		ArgValidator: takes(0, 0), Description: examples("list", "list --json"),
		Flags: []cli.Flag{jsonFlag()}, Action: p.list,
	}
}

func (p *program) list(_ context.Context, command *cli.Command) error {
	listings, err := p.List()
	switch {
	case err != nil:
		return err
	case command.Bool("json"):
		return p.printJSON(listings)
	case len(listings) == 0:
		p.notef(howToBegin)
		return nil
	}
	var rows [][]any
	for _, listing := range listings {
		rows = append(rows, []any{listing.Name, listing.Kind, listing.Transport, stateCell(listing), healthCell(listing), joined(listing.ExportedTo), listing.Target})
	}
	return p.printTable([]string{"NAME", "KIND", "TRANSPORT", "STATE", "HEALTH", "EXPORTED TO", "TARGET"}, rows)
}

func healthCell(listing app.Listing) cell {
	switch health := listing.Health; {
	case health == nil || !listing.Enabled:
		return cell{grey, "-"}
	case health.Stale:
		return cell{grey, "stale"}
	default:
		return verdictCell(doctor.Status(health.Status))
	}
}

func stateCell(listing app.Listing) cell {
	if listing.Enabled {
		return cell{green, "enabled"}
	}
	return cell{grey, "disabled"}
}
