package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/exporters"
	"toolctl/registry"
)

// ImportRequest says where to import from: Text if FileName is set, else the agents, else all that are installed.
type ImportRequest struct {
	Agents   []string
	FileName string
	Text     []byte
	// KeepBoth imports a different server of a name that is taken as NAME-AGENT.
	KeepBoth bool
	// Only limits the import to the entries of these names.
	Only []string
	// Local also takes the entries that an agent has for one project only, although an export then widens them to all.
	Local bool
}

// Stdin is the FileName of text that was piped in.
const Stdin = "stdin"

// ImportResult is what became of one entry.
type ImportResult string

// The results of importing an entry.
const (
	Imported ImportResult = "imported"
	// Merged means that the registry had the same server.
	Merged ImportResult = "merged"
	// Replaced means that the entry took the place of the registry's, as Force allows.
	Replaced ImportResult = "replaced"
	// Differs means that the registry has another server of that name, or that ours was edited by hand.
	Differs    ImportResult = "differs"
	Skipped    ImportResult = "skipped"
	Unreadable ImportResult = "unreadable"
)

// Import reports one entry of an agent's file, or a file that could not be read.
type Import struct {
	Agent string `json:"agent,omitempty"`
	File  string `json:"file"`
	// Was is its name in that file, and Name its name in the registry.
	Was    string       `json:"was,omitempty"`
	Name   string       `json:"name,omitempty"`
	Result ImportResult `json:"result"`
	Why    string       `json:"why,omitempty"`
	// Kept lists the agent's own settings, and Unknown the keys that toolctl does not know. Neither is in the registry.
	Kept    []string `json:"kept,omitempty"`
	Unknown []string `json:"unknown,omitempty"`
}

// Import copies agents' servers into the registry and adopts them. It changes no agent's file.
// With the workspace's layer it reads the project's files, and what it writes is not trusted.
func (a *App) Import(ctx context.Context, request ImportRequest, options Options) (*Outcome, error) {
	summary := strings.TrimSpace("import " + cmp.Or(request.FileName, strings.Join(request.Agents, " ")))
	return a.change(ctx, summary, options, func(c *change) error { return c.importAll(request) })
}

func (c *change) importAll(request ImportRequest) error {
	c.isImport = true
	if _, err := c.registry(); err != nil {
		return err
	}
	found, err := c.find(request)
	if err != nil {
		return err
	}
	in := &importer{change: c, keepBoth: request.KeepBoth, local: request.Local, sources: map[string][]*exporters.Found{}, isNew: map[string]bool{}}
	if err := in.index(found); err != nil {
		return err
	}
	turns := map[*exporters.Found]int{}
	for _, one := range found {
		turns[one] = turnOf(one)
	}
	slices.SortStableFunc(found, func(a, b *exporters.Found) int { return turns[a] - turns[b] })
	for _, one := range found {
		if err := in.take(one); err != nil {
			return err
		}
	}
	return in.finish()
}

// turnOf orders the entries, so that the one with the best claim to a name gets it.
func turnOf(found *exporters.Found) int {
	switch {
	case found.Project != "": // it may be a copy of any other
		return 3
	case found.Reading != nil && hasPlaceholder(found.Entry): // another copy may have the real credential
		return 2
	case registry.CheckName(found.Name) != nil:
		return 1
	}
	return 0
}

// find lists the entries that are not ours yet, or were edited by hand since.
func (c *change) find(request ImportRequest) ([]*exporters.Found, error) {
	exporter, err := c.exports()
	if err != nil {
		return nil, err
	}
	var found []*exporters.Found
	targets, err := c.importTargets(request)
	if request.FileName != "" && len(targets) == 0 {
		found, err = exporters.ScanText(request.FileName, request.Text, c.Host)
	}
	if err != nil {
		return nil, err
	}
	for i, target := range targets {
		if slices.ContainsFunc(targets[:i], target.SameFile) {
			continue
		}
		entries, unreadable := exporter.ScanEverywhere(target)
		found = append(found, entries...)
		for _, err := range unreadable {
			// An agent's two kinds of entry may be in one file.
			if !slices.ContainsFunc(c.imports, func(other Import) bool { return other.Why == err.Error() }) {
				c.imports = append(c.imports, Import{Agent: target.Agent.ID, File: target.Path, Result: Unreadable, Why: err.Error()})
			}
		}
	}
	if request.FileName == "" && c.Layer != registry.Workspace && len(request.Only) == 0 {
		c.noteProjectFiles(request, targets)
	}
	isNamed := func(f *exporters.Found, name string) bool {
		return name == f.Name || name == exporters.NameFor(f.Name) || f.Record != nil && name == f.Record.Name
	}
	for _, name := range request.Only {
		if !slices.ContainsFunc(found, func(f *exporters.Found) bool { return isNamed(f, name) }) {
			return nil, fmt.Errorf("there is no server named %q to import; leave out --only, and see them all with --dry-run", name)
		}
	}
	return slices.DeleteFunc(found, func(f *exporters.Found) bool {
		isChosen := len(request.Only) == 0 || slices.ContainsFunc(request.Only, func(name string) bool { return isNamed(f, name) })
		return !isChosen || f.Ours && !c.isEdited(f)
	}), nil
}

// isEdited leaves out the entries whose edit does not belong in the layer that is imported to.
func (c *change) isEdited(found *exporters.Found) bool {
	record := found.Record
	if record == nil || record.Shared && c.Layer != registry.Workspace || record.Workspace == "" && c.Layer == registry.Workspace {
		return false
	}
	return c.exporter.IsEdited(found, c.definitionOf)
}

// definitionOf is entryOf where a broken registry is reported elsewhere.
func (c *change) definitionOf(record *exporters.Record) *registry.Entry {
	entry, _ := c.entryOf(record)
	return entry
}

// noteProjectFiles names the servers in the project's files, which an import of the user's files passes over.
func (c *change) noteProjectFiles(request ImportRequest, read []exporters.Target) {
	for _, agent := range c.exporter.Agents {
		if len(request.Agents) > 0 && !slices.ContainsFunc(read, func(t exporters.Target) bool { return t.Agent == agent }) {
			continue
		}
		for _, target := range exporters.Targets(agent, c.Host, c.Workspace) {
			if slices.ContainsFunc(read, target.SameFile) {
				continue
			}
			found, _ := c.exporter.Scan(target) // import --project reports what cannot be read
			if found = slices.DeleteFunc(found, func(f *exporters.Found) bool { return f.Ours || c.isShared(f.Name) }); len(found) > 0 {
				c.note("%s is the project's, and was not imported (%s); toolctl import --project takes it into %s",
					c.Short(found[0].Target.Path), exporters.Names(found), registry.WorkspaceFile)
			}
		}
	}
}

func (c *change) isShared(name string) bool {
	view, err := c.view(c.Workspace)
	return err == nil && view.Workspace.Entry(name) != nil
}

// importTargets also recognises a file that was named by its path as an agent's own.
func (c *change) importTargets(request ImportRequest) ([]exporters.Target, error) {
	isProject := c.Layer == registry.Workspace
	switch {
	case request.FileName != "":
	case len(request.Agents) > 0 || !isProject:
		return c.targets(ExportRequest{Agents: request.Agents, All: len(request.Agents) == 0, Project: isProject})
	default: // a project has files for teammates' agents too
		var targets []exporters.Target
		for _, agent := range c.exporter.Agents {
			targets = append(targets, exporters.Targets(agent, c.Host, c.Workspace)...)
		}
		return targets, nil
	}
	path, _ := filepath.Abs(request.FileName)
	var targets []exporters.Target
	for _, agent := range c.exporter.Agents {
		targets = slices.Concat(targets, exporters.Targets(agent, c.Host, ""),
			exporters.Targets(agent, c.Host, c.Workspace))
	}
	return slices.DeleteFunc(targets, func(t exporters.Target) bool { return t.Path != path }), nil
}
