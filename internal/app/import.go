package app

import (
	"cmp"
	"context"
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
	// Differs means that the registry has another server of that name.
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
	in := &importer{change: c, keepBoth: request.KeepBoth, sources: map[string][]*exporters.Found{}, isNew: map[string]bool{}}
	if err := in.index(found); err != nil {
		return err
	}
	// An entry whose name is already safe keeps it, whatever else would map to that name.
	isSafe := func(f *exporters.Found) bool { return registry.CheckName(f.Name) == nil }
	unsafe := slices.DeleteFunc(slices.Clone(found), isSafe)
	for _, one := range append(slices.DeleteFunc(found, func(f *exporters.Found) bool { return !isSafe(f) }), unsafe...) {
		if err := in.take(one); err != nil {
			return err
		}
	}
	return in.finish()
}

// find lists the entries that are not ours yet.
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
		entries, unreadable := exporter.Scan(target)
		found = append(found, entries...)
		for _, err := range unreadable {
			if report := (Import{Agent: target.Agent.ID, File: target.Path, Result: Unreadable, Why: err.Error()}); !slices.Contains(c.imports, report) {
				c.imports = append(c.imports, report)
			}
		}
	}
	return slices.DeleteFunc(found, func(f *exporters.Found) bool { return f.Ours }), nil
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
			targets = append(targets, agent.Targets(c.Host, c.Workspace)...)
		}
		return targets, nil
	}
	path, _ := filepath.Abs(request.FileName)
	var targets []exporters.Target
	for _, agent := range c.exporter.Agents {
		targets = slices.Concat(targets, agent.Targets(c.Host, ""), agent.Targets(c.Host, c.Workspace))
	}
	return slices.DeleteFunc(targets, func(t exporters.Target) bool { return t.Path != path }), nil
}
