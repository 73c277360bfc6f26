package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolctl/internal/app"
	"toolctl/secrets"
)

func (p *program) secretCommand() *cli.Command {
	return &cli.Command{
		Name: "secret", Category: groupRegistry, Usage: "manage the secrets that servers refer to as ${secret:NAME}",
		Description: examples("secret set github", "secret list"),
		Commands: []*cli.Command{{
			Name: "set", Usage: "store a secret, read from a hidden prompt or from stdin",
			ArgsUsage: "NAME", ArgValidator: takes(1, 1),
			Description: "The value is never an argument, where other programs and the shell's history would see it.\n\n" +
				examples("secret set github", `printf %s "$TOKEN" | toolctl secret set github`),
			Flags: []cli.Flag{dryRunFlag(), jsonFlag()}, Action: p.setSecret,
		}, {
			Name: "list", Aliases: []string{"ls"}, Usage: "list the secrets' names and who uses them",
			ArgValidator: takes(0, 0), Description: examples("secret list"),
			Flags: []cli.Flag{jsonFlag()}, Action: p.listSecrets,
		}, {
			Name: "remove", Aliases: []string{"rm"}, Usage: "delete secrets; this cannot be rolled back",
			ArgsUsage: "NAME...", ArgValidator: takes(1, many), Description: examples("secret remove github"),
			Flags: []cli.Flag{dryRunFlag(), jsonFlag()}, Action: p.removeSecrets,
		}, {
			Name: "migrate", Usage: "move every secret to another store: secret-service, keychain, wincred or file",
			ArgsUsage: "STORE", ArgValidator: takes(1, 1), Description: examples("secret migrate file"),
			Flags: []cli.Flag{dryRunFlag(), jsonFlag()}, Action: p.migrateSecrets,
		}},
	}
}

func (p *program) setSecret(ctx context.Context, command *cli.Command) error {
	name := command.Args().First()
	if err := app.CheckSettable(name); err != nil {
		return err
	}
	value, err := p.readSecret(ctx, name)
	if err != nil {
		return err
	}
	if !command.Bool("dry-run") {
		if err := p.SetSecrets(ctx, map[string]string{name: value}); err != nil {
			return err
		}
	}
	return p.printSecretChange(command, []string{name}, "Stored", "Would store", fmt.Sprintf("; refer to it as ${secret:%s}", name))
}

// readSecret drops the line ending that echo adds and the blank lines after a single line, and decodes
// what PowerShell sends with a byte order mark.
func (p *program) readSecret(ctx context.Context, name string) (value string, err error) {
	if isTerminal(p.stdin) {
		value, err = p.askHidden(ctx, "Value of "+name+":")
	} else {
		value, err = await(ctx, func() (string, error) {
			data, err := io.ReadAll(io.LimitReader(transform.NewReader(p.stdin, unicode.BOMOverride(transform.Nop)), secrets.MaxValueSize+3))
			return string(data), err
		})
	}
	if err = cmp.Or(err, secrets.CheckSize(name, strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r"))); err != nil {
		return "", err
	}
	if first, rest, _ := strings.Cut(value, "\n"); strings.TrimSpace(rest) == "" {
		value = first
	}
	value = strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r")
	if strings.TrimSpace(value) == "" {
		return "", errors.New(`the value is empty; type it at a terminal, or pipe it in: printf %s "$TOKEN" | toolctl secret set ` + name)
	}
	// A server would read other bytes as U+FFFD, and UTF-16 without its byte order mark shows as zero bytes.
	if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return "", fmt.Errorf("the value of %s is not UTF-8 text; convert it, as with iconv -t UTF-8, and try again", name)
	}
	if strings.Trim(value, " \t") != value { // cmd's echo adds one, but a password may have one too
		p.notef("Note: the value begins or ends with a space, which was kept.")
	}
	return value, nil
}

func (p *program) listSecrets(ctx context.Context, command *cli.Command) error {
	listings, err := p.ListSecrets(ctx)
	switch {
	case err != nil:
		return err
	case command.Bool("json"):
		return p.printJSON(listings)
	case len(listings) == 0:
		p.notef("No secrets are stored yet. Store one with toolctl secret set NAME")
		return nil
	}
	var rows [][]any
	for _, listing := range listings {
		state, users := cell{green, "set"}, joined(listing.UsedBy)
		if !listing.Stored {
			state = cell{red, "missing"}
		}
		if listing.ForRollback {
			users = "(rollback)"
		}
		rows = append(rows, []any{listing.Name, state, users})
	}
	return p.printTable([]string{"NAME", "STATE", "USED BY"}, rows)
}

func (p *program) removeSecrets(ctx context.Context, command *cli.Command) error {
	notes, err := p.RemoveSecrets(ctx, command.Args().Slice(), writeOptions(command))
	if err != nil {
		return err
	}
	p.printNotes(notes)
	return p.printSecretChange(command, command.Args().Slice(), "Removed", "Would remove", "")
}

func (p *program) migrateSecrets(ctx context.Context, command *cli.Command) error {
	store, err := secrets.ParseBackend(command.Args().First())
	if err != nil {
		return usagef(command, "%v", err)
	}
	var names []string
	if !command.Bool("dry-run") {
		names, err = p.Secrets.Migrate(ctx, store)
	} else if current, _, _ := p.Secrets.Backend(); current != store {
		names, err = p.Secrets.List(ctx)
	}
	if err != nil {
		return err
	}
	return p.printSecretChange(command, names, "Moved", "Would move", fmt.Sprintf("; the store is %s", store))
}

func (p *program) printSecretChange(command *cli.Command, names []string, did, would, more string) error {
	dryRun := command.Bool("dry-run")
	if command.Bool("json") {
		store, _, _ := p.Secrets.Backend()
		return p.printJSON(map[string]any{"secrets": append([]string{}, names...), "store": store, "dryRun": dryRun})
	}
	what := counted(len(names), "secret")
	if len(names) == 1 {
		what = names[0]
	}
	p.printf("%s %s%s", tense(dryRun, did, would), what, more)
	return nil
}
