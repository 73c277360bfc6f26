// Package app owns the operations that the commands share. Each one that writes is one transaction
// over the registry, the agents' files and our own state.
package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"toolctl/exporters/agents"
	"toolctl/internal/launch"
	"toolctl/internal/places"
	"toolctl/internal/suggest"
	"toolctl/internal/txn"
	"toolctl/registry"
	"toolctl/secrets"
)

// App is one user's toolctl, seen from one workspace.
type App struct {
	Dirs      registry.Dirs
	Workspace string
	// NamedRoot says that the user chose the workspace with --root. That allows its programs, but not its toolctl.toml.
	NamedRoot bool
	Host      agents.Host
	// Secrets is opened only by the operations that need a secret.
	Secrets *secrets.Store
	Journal *txn.Journal
	// Places names the files in our records, wherever their folders lie.
	Places *places.Places
	// Toolset, if set, narrows what is listed, checked and exported.
	Toolset string

	notify func(message string)
}

// New locates the user's files and the workspace. home and root are the flags of those names, or empty.
func New(home, root string, notify func(message string)) (*App, error) {
	dirs, err := registry.FindDirs(home)
	if err != nil {
		return nil, err
	}
	workspace, err := registry.FindWorkspace(root)
	if err != nil {
		return nil, err
	}
	userHome, _ := os.UserHomeDir() // with --home, only export needs it
	store := secrets.NewStore(dirs.State, notify)
	a := &App{
		Dirs: dirs, Workspace: workspace, NamedRoot: root != "", Secrets: store, notify: notify,
		Host:    agents.Host{OS: runtime.GOOS, Home: userHome, Getenv: os.Getenv},
		Journal: &txn.Journal{Dir: dirs.State, Vault: vault{store}, Now: time.Now, Notify: notify},
	}
	a.Journal.OnCommit = a.recordCommit
	if err := a.openPlaces(); err != nil {
		return nil, err
	}
	return a, nil
}

// Recover settles what a killed command or a move has left, and says what it did. It never waits for another command.
func (a *App) Recover(ctx context.Context) (notes []string, err error) {
	draftNotes := a.removeAbandonedDrafts()
	a.rememberMoves()
	notes, err = a.Journal.Recover(ctx)
	return append(notes, draftNotes...), err
}

// Preparer readies the servers that this process starts.
func (a *App) Preparer() launch.Preparer {
	return launch.Preparer{
		Resolver: secrets.Resolver{Store: a.Secrets, Environ: os.Environ(), Workspace: a.Workspace},
		StateDir: a.Dirs.State, Trusted: a.trustsPrograms, Unasked: os.Getenv(launch.UnaskedVariable) != "",
	}
}

// Short writes a path under the user's home with ~.
func (a *App) Short(path string) string {
	if rest, found := strings.CutPrefix(path, a.Host.Home+string(filepath.Separator)); found && a.Host.Home != "" {
		return filepath.Join("~", rest)
	}
	return path
}

// Select returns the entries with the given names, or all if there are none.
func Select(file *registry.File, names ...string) ([]*registry.Entry, error) {
	if len(names) == 0 {
		return file.Entries(), nil
	}
	var entries []*registry.Entry
	seen := map[string]bool{}
	for _, name := range names {
		entry := file.Entry(name)
		if entry == nil {
			return nil, unknownEntry(file, name)
		}
		if !seen[name] {
			seen[name] = true
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func unknownEntry(file *registry.File, name string) error {
	var known []string
	for _, entry := range file.Entries() {
		known = append(known, entry.Name)
	}
	return fmt.Errorf("%s has no server named %q; %s", file.Path, name, suggest.Hint(name, known, "run toolctl list to see the names"))
}
