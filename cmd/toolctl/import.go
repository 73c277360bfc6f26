package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"toolctl/internal/app"
	"toolctl/internal/splice"
)

func (p *program) importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Category: groupAgents, Usage: "take over the servers that agents already have",
		ArgsUsage: "[AGENT...]",
		Description: "With no AGENT it reads every installed agent. Plaintext credentials move to the secret store.\n" +
			"No agent's file changes until the next export, which replaces the imported entries.\n\n" +
			examples("import", "import claude cursor", "import --file mcp.json", "pbpaste | toolctl import --file -"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "file", Usage: "read `FILE` in any agent's format, or a README's snippet; - is stdin", TakesFile: true},
			&cli.BoolFlag{Name: "project", Usage: "read the project's files, and write the workspace's toolctl.toml"},
			&cli.BoolFlag{Name: "keep-both", Usage: "import a different server of a name that is taken as NAME-AGENT"},
			dryRunFlag(), jsonFlag(),
		},
		Action: p.importServers,
	}
}

func (p *program) importServers(ctx context.Context, command *cli.Command) error {
	request := app.ImportRequest{Agents: splitWords(command.Args().Slice()), KeepBoth: command.Bool("keep-both")}
	if command.IsSet("file") {
		if len(request.Agents) > 0 {
			return usagef(command, "import takes either agents or --file")
		}
		var err error
		if request.FileName, request.Text, err = p.readInput(ctx, command.String("file"), splice.MaxSize); err != nil {
			return err
		}
	}
	outcome, err := p.confirmed(ctx, command, len(request.Agents) == 0 && request.FileName == "", func(options app.Options) (*app.Outcome, error) {
		return p.Import(ctx, request, options)
	})
	if err == nil {
		err = p.printOutcome(command, outcome, "")
	}
	if err != nil {
		return err
	}
	if outcome.ID != 0 && !command.Bool("json") {
		next := "toolctl doctor, then toolctl export --all"
		if command.Bool("project") {
			next = "toolctl trust, then toolctl sync"
		}
		p.notef("Next: %s", next)
	}
	if slices.ContainsFunc(outcome.Imports, func(i app.Import) bool { return i.Result == app.Unreadable }) {
		return exitCode(1)
	}
	return nil
}

// readInput reads the file that a flag names, or stdin for -, and refuses more than limit bytes.
func (p *program) readInput(ctx context.Context, path string, limit int64) (name string, data []byte, err error) {
	name, source, size := app.Stdin, p.stdin, int64(0)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, fmt.Errorf("%w; check the path", err)
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		name, source = path, file
	}
	data, err = await(ctx, func() ([]byte, error) {
		// Pieces are joined only at the end, so that a stream costs no more than the limit to refuse.
		var pieces [][]byte
		for read := int64(0); max(size, read) <= limit; {
			piece := make([]byte, 64<<10)
			n, err := io.ReadFull(source, piece)
			if pieces, read = append(pieces, piece[:n]), read+int64(n); err == nil || read > limit {
				continue
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return slices.Concat(pieces...), nil
			}
			return nil, err
		}
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", name, limit>>20)
	})
	return name, data, err
}

func (p *program) printImports(imports []app.Import) error {
	colours := map[app.ImportResult]colour{app.Imported: green, app.Merged: grey, app.Differs: yellow, app.Skipped: yellow}
	var rows [][]any
	for _, one := range imports {
		if one.Result == app.Unreadable {
			p.notef("toolctl: %s", one.Why)
			continue
		}
		why := one.Why
		if one.Name != "" && one.Name != one.Was {
			why = "as " + one.Name
		}
		rows = append(rows, []any{cmp.Or(one.Agent, one.File), one.Was, cell{colours[one.Result], string(one.Result)}, why})
	}
	if len(rows) == 0 {
		return nil
	}
	return p.printTable([]string{"FROM", "SERVER", "RESULT"}, rows)
}
