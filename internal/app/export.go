package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolctl/exporters"
	"toolctl/exporters/agents"
	"toolctl/registry"
)

// ExportRequest says what to export, and where.
type ExportRequest struct {
	Agents []string
	// All adds every agent that is installed, or that holds entries of ours.
	All bool
	// Only limits the export to these entries.
	Only    []string
	Project bool
	Mode    exporters.Mode
	// Remove takes our entries out instead.
	Remove bool
}

// Export brings the agents' files in line with the registry.
func (a *App) Export(ctx context.Context, request ExportRequest, options Options) (*Outcome, error) {
	summary := append([]string{"export"}, request.Agents...)
	if request.All {
		summary = append(summary, "--all")
	}
	if request.Project {
		summary = append(summary, "--project")
	}
	if request.Remove {
		summary = append(summary, "--remove")
	}
	return a.change(ctx, strings.Join(summary, " "), options, func(c *change) error {
		if request.Remove {
			return c.withdraw(request)
		}
		return c.export(request)
	})
}

func (c *change) targets(request ExportRequest) ([]exporters.Target, error) {
	exporter, err := c.exports()
	if err != nil {
		return nil, err
	}
	workspace := ""
	if request.Project {
		workspace = c.Workspace
	} else if c.Host.Home == "" && (request.All || len(request.Agents) > 0) {
		return nil, errors.New("the agents' files are in your home folder, but HOME is not set; set it")
	}
	var targets []exporters.Target
	chosen := map[*agents.Agent]bool{}
	for _, id := range request.Agents {
		agent, err := exporter.Agents.Find(id)
		if err != nil {
			if view, broken := c.view(c.Workspace); broken == nil && view.Entry(id) != nil {
				err = fmt.Errorf("%q is a server, not an agent; to export it alone, run toolctl export AGENT --only %[1]s", id)
			}
			return nil, err
		}
		found := exporters.Targets(agent, c.Host, workspace)
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no project file; leave it out, or leave out --project", agent.Name)
		}
		if !chosen[agent] {
			chosen[agent], targets = true, append(targets, found...)
		}
	}
	if !request.All {
		return targets, nil
	}
	for _, agent := range exporter.Agents {
		if chosen[agent] {
			continue
		}
		if found := exporters.Targets(agent, c.Host, workspace); slices.ContainsFunc(found, exporter.Manages) ||
			agent.Installed(c.Host) {
			targets = append(targets, found...)
		}
	}
	if len(targets) == 0 {
		c.note("no installed agent was found; toolctl agents shows where it looked")
	}
	return targets, nil
}

// exportable lists the entries that an export of that scope writes. A project with a file of its own gets what
// that file asks for, so that every teammate's export is the same, and of the user's only those that are named.
func (c *change) exportable(project bool, only []string) (*registry.View, []*registry.Entry, error) {
	workspace := ""
	if project {
		workspace = c.Workspace
	}
	view, err := c.view(workspace)
	if err != nil {
		return nil, nil, err
	}
	entries, err := Select(view.File, only...)
	if err != nil {
		if !project && c.editor != nil {
			err = cmp.Or(c.inOtherLayer(only), err)
		}
		return nil, nil, err
	}
	if view.Workspace.Exists && len(only) == 0 {
		entries = sharedEntries(view)
	}
	toolset := &registry.Toolset{}
	if c.Toolset != "" {
		if toolset, err = view.Toolset(c.Toolset); err != nil {
			return nil, nil, err
		}
	}
	for i, entry := range entries {
		if entries[i] = cmp.Or(view.Shared[entry.Name], entry); c.Toolset != "" {
			entries[i] = toolset.Narrow(entries[i])
		}
	}
	return view, entries, nil
}

func (c *change) export(request ExportRequest) error {
	if _, err := c.registry(); err != nil {
		return err
	}
	if err := c.settle(); err != nil {
		return err
	}
	view, entries, err := c.exportable(request.Project, request.Only)
	if err != nil {
		return err
	}
	targets, err := c.targets(request)
	if err != nil {
		return err
	}
	if err := c.checkExportSize(targets, entries, request.Mode); err != nil {
		return err
	}
	switch {
	case !request.Project && len(request.Only) == 0 && PathExists(c.PathOf(registry.Workspace)):
		c.note("the servers of %s go to the project's files, with toolctl sync", registry.WorkspaceFile)
	case len(entries) == 0:
		c.note("there is no server to export; add one with toolctl add, take over your agents' with toolctl import, or register the language servers on this machine with toolctl lsp detect --save")
	}
	_, all, err := c.exportable(request.Project, nil)
	if err != nil {
		return err
	}
	for _, target := range targets {
		if err := c.exporter.Recognize(target, all); err != nil {
			return err
		}
		if err := c.exportTo(target, entries, all, request); err != nil {
			return err
		}
		// A registry that is missing, as under a mistyped --home, must not empty the agents' files.
		if len(request.Only) == 0 && (view.User.Exists || view.Workspace.Exists) {
			if err := c.prune(target, view); err != nil {
				return err
			}
		}
	}
	return nil
}

// exportTo writes either the gateway or the single entries, and takes out the other.
func (c *change) exportTo(target exporters.Target, chosen, all []*registry.Entry, request ExportRequest) error {
	selection := exporters.Selection{Mode: request.Mode, Toolset: c.Toolset, IsPartial: len(request.Only) > 0}
	if c.wantsGateway(target, request.Mode) {
		return c.exportGateway(target, chosen, all, selection)
	}
	if selection.Mode.IsGateway() { // an editor
		selection.Mode = ""
	}
	if err := c.exporter.Export(target, withBridge(chosen, all, target), selection); err != nil {
		return err
	}
	return c.exporter.Withdraw(target, func(name string) bool { return name == registry.GatewayName })
}

func (c *change) exportGateway(target exporters.Target, chosen, all []*registry.Entry, selection exporters.Selection) error {
	if selection.IsPartial { // the gateway finds new servers by itself
		var names []string
		for _, entry := range chosen {
			names = append(names, entry.Name)
		}
		c.note("%s has the gateway, which serves %s without a new entry", target.Agent.Name, strings.Join(names, ", "))
		return nil
	}
	isNew := !c.exporter.HasGateway(target)
	if isNew {
		c.note("run toolctl doctor once, so that the gateway can list a slow server's tools from its first start")
	}
	if err := c.exporter.Export(target, []*registry.Entry{exporters.Gateway(all, c.Toolset)}, selection); err != nil {
		return err
	}
	view, err := c.view(target.Workspace)
	if err != nil {
		return err
	}
	return c.exporter.MakeWayForGateway(target, isNew, view.Entries())
}

// definitionsIn gives the servers in force in a workspace, or with "" the user's. A broken registry has none.
func (c *change) definitionsIn(workspace string) func(name string) *registry.Entry {
	view, err := c.view(workspace)
	if err != nil {
		return func(string) *registry.Entry { return nil }
	}
	return view.Entry
}

func (c *change) wantsGateway(target exporters.Target, mode exporters.Mode) bool {
	return target.Agent.MCP != nil && (mode.IsGateway() || mode == "" && c.exporter.HasGateway(target))
}

// withBridge adds the LSP tools to the chosen entries, if they include a profile that the agent cannot take natively.
func withBridge(chosen, all []*registry.Entry, target exporters.Target) []*registry.Entry {
	if !target.NeedsBridge() || !slices.ContainsFunc(chosen, func(e *registry.Entry) bool { return e.Kind == registry.LSP }) {
		return chosen
	}
	if bridge := exporters.Bridge(all, target.Agent.ID); bridge != nil {
		return append(slices.Clip(chosen), bridge)
	}
	return chosen
}

// prune takes out the entries whose definition is gone.
func (c *change) prune(target exporters.Target, view *registry.View) error {
	stale := map[string]bool{}
	for _, record := range c.exporter.Records(target) {
		entry, err := c.entryOf(record)
		if err != nil {
			return err
		}
		stale[record.Name] = entry == nil || entry.Kind != target.Kind
	}
	if err := c.exporter.Withdraw(target, func(name string) bool { return stale[name] }); err != nil || !view.Workspace.Exists {
		return err
	}
	return c.exporter.Sweep(target, func(name string) bool { return view.Shared[name] != nil })
}

// withdraw needs no registry, so that it also works when that is broken or gone.
func (c *change) withdraw(request ExportRequest) error {
	targets, err := c.targets(request)
	if err != nil {
		return err
	}
	for _, target := range targets {
		definition := c.definitionsIn(target.Workspace)
		chosen := func(name string) *registry.Entry {
			if len(request.Only) > 0 && !slices.Contains(request.Only, name) {
				return nil
			}
			return definition(name)
		}
		if err := c.exporter.RecognizeAll(target, chosen); err != nil {
			return err
		}
	}
	for _, name := range request.Only {
		if len(c.exporter.Ledger.Of(name)) > 0 {
			continue
		}
		if _, _, err := c.exportable(request.Project, []string{name}); err != nil {
			return err
		}
	}
	// The bridge goes with the last profile.
	if _, all, err := c.exportable(request.Project, nil); err == nil && len(request.Only) > 0 {
		others := slices.DeleteFunc(slices.Clone(all), func(e *registry.Entry) bool { return slices.Contains(request.Only, e.Name) })
		if exporters.Bridge(all, "") != nil && exporters.Bridge(others, "") == nil {
			request.Only = append(slices.Clip(request.Only), registry.BridgeName)
		}
	}
	for _, target := range targets {
		if err := c.withdrawFrom(target, request); err != nil {
			return err
		}
	}
	return nil
}

// withdrawFrom hands back the servers that the agent had before toolctl, and takes out the rest and those that are named.
func (c *change) withdrawFrom(target exporters.Target, request ExportRequest) error {
	isChosen := func(name string) bool { return len(request.Only) == 0 || slices.Contains(request.Only, name) }
	stays := map[string]bool{}
	var names []string
	switch {
	case len(request.Only) == 0:
		names = c.exporter.Imported(target)
	case isChosen(registry.GatewayName):
		names = c.exporter.Replaced(target)
	}
	for _, name := range names {
		stays[name] = true
		if err := c.exporter.HandBack(target, name, c.definitionOf); err != nil { // without a registry the entry stays as it is
			return err
		}
	}
	if err := c.exporter.Withdraw(target, func(name string) bool { return isChosen(name) && !stays[name] }); err != nil {
		return err
	}
	for _, name := range request.Only {
		if err := c.exporter.MarkSubset(name, target.Workspace); err != nil {
			return err
		}
	}
	return nil
}

// Printed is the text that an export would give a file that held nothing else.
type Printed struct {
	Agent string `json:"agent"`
	File  string `json:"file"`
	Text  string `json:"text"`
}

// Print renders an export without reading or writing any agent's file.
func (a *App) Print(ctx context.Context, request ExportRequest) ([]Printed, error) {
	printed := []Printed{}
	err := a.look(ctx, func(c *change) error {
		_, entries, err := c.exportable(request.Project, request.Only)
		if err != nil {
			return err
		}
		targets, err := c.targets(request)
		for _, target := range targets {
			chosen := withBridge(entries, entries, target)
			if request.Mode.IsGateway() {
				chosen = []*registry.Entry{exporters.Gateway(entries, c.Toolset)}
			}
			texts, err := c.exporter.Print(target, chosen, request.Mode)
			if err != nil {
				return err
			}
			for _, text := range texts {
				printed = append(printed, Printed{Agent: target.Agent.ID, File: text.File, Text: text.Text})
			}
		}
		return err
	})
	return printed, err
}
