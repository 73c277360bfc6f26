package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v3"

	"toolctl/internal/app"
	"toolctl/registry"
)

func (p *program) editCommand() *cli.Command {
	return &cli.Command{
		Name: "edit", Category: groupRegistry, Usage: "edit the registry in $VISUAL or $EDITOR",
		ArgValidator: takes(0, 0),
		Description: "The text is checked before it is saved, and the changes carry through to the agents' files.\n\n" +
			examples("edit", "EDITOR='code --wait' toolctl edit"),
		Flags: writeFlags(forceEdited, projectFlag()), Action: p.edit,
	}
}

func (p *program) edit(ctx context.Context, command *cli.Command) error {
	path := p.PathOf(writeOptions(command).Layer)
	_, before, err := p.readInput(ctx, path, registry.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	start := before
	if len(before) == 0 {
		start = []byte(registry.Starter)
		if command.Bool("project") {
			start = []byte(registry.WorkspaceStarter)
		}
	}
	draft, err := p.writeDraft(filepath.Base(path), start)
	if err != nil {
		return err
	}
	outcome, err := p.editUntilValid(ctx, draft, func(after []byte) (*app.Outcome, error) {
		if bytes.Equal(after, start) {
			after = before
		}
		return p.Save(ctx, before, after, writeOptions(command))
	})
	// Unsaved text may hold a pasted credential, so it is kept only until an edit succeeds.
	unsaved := filepath.Join(p.Dirs.State, "draft-"+filepath.Base(path))
	if typed, _ := os.ReadFile(draft); err != nil && !bytes.Equal(typed, start) {
		if os.Rename(draft, unsaved) != nil {
			return fmt.Errorf("%w\nNothing was saved. Your text is in %s", err, draft)
		}
		err = fmt.Errorf("%w\nNothing was saved. Your text is in %s until your next edit", err, unsaved)
	} else if err == nil && outcome.ID != 0 {
		_ = os.Remove(unsaved) // there is rarely one
	}
	if err := cmp.Or(err, os.RemoveAll(filepath.Dir(draft))); err != nil {
		return err
	}
	return p.printOutcome(command, outcome, "Saved "+p.Short(path))
}

// writeDraft makes a private copy in a folder of its own, which also takes the editor's backup files.
func (p *program) writeDraft(name string, text []byte) (string, error) {
	if err := os.MkdirAll(p.Dirs.State, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(p.Dirs.State, "draft-")
	if err != nil {
		return "", err
	}
	draft := filepath.Join(dir, name)
	return draft, os.WriteFile(draft, text, 0o600)
}

func (p *program) editUntilValid(ctx context.Context, draft string, save func([]byte) (*app.Outcome, error)) (*app.Outcome, error) {
	for {
		if err := p.runEditor(draft); err != nil {
			return nil, err
		}
		after, err := os.ReadFile(draft)
		if err != nil {
			return nil, err
		}
		outcome, err := save(after)
		if _, isInvalid := errors.AsType[*registry.InvalidError](err); !isInvalid || !p.canAsk() {
			return outcome, err
		}
		p.notef("%v", err)
		if !p.agrees(ctx, "Edit again?") {
			return nil, errors.New("the text is not valid")
		}
	}
}

// runEditor treats the variable as a command line, as git does. The path stays one word.
func (p *program) runEditor(path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && !p.canAsk() {
		return errors.New("there is no terminal for an editor; set EDITOR to a program that needs none")
	}
	process := exec.Command("sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", path)
	if runtime.GOOS == "windows" {
		words, err := shellquote.Split(filepath.ToSlash(cmp.Or(editor, "notepad")))
		if err != nil || len(words) == 0 {
			return errors.New("EDITOR is not a command line; check its quotes")
		}
		process = exec.Command(words[0], append(words[1:], path)...)
	}
	process.Stdin, process.Stdout, process.Stderr = p.stdin, p.stdout, p.stderr
	if err := process.Run(); err != nil {
		return fmt.Errorf("the editor failed: %w; check VISUAL and EDITOR", err)
	}
	return nil
}
