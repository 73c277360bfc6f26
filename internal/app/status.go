package app

import (
	"cmp"
	"context"
	"slices"

	"toolctl/exporters"
	"toolctl/exporters/agents"
	"toolctl/registry"
)

// Status compares the registry with the files of the named agents, or of those installed or exported to.
// A project's file is included once it exists. Only the named agents and the files exported to can drift.
func (a *App) Status(ctx context.Context, agents ...string) ([]exporters.Status, error) {
	statuses := []exporters.Status{}
	err := a.look(ctx, func(c *change) error {
		found, err := c.statuses(agents)
		statuses = append(statuses, found...)
		return err
	})
	return statuses, err
}

// watched lists the files that Status looks at.
func (c *change) watched(agents []string) ([]exporters.Target, error) {
	targets, err := c.targets(ExportRequest{Agents: agents, All: len(agents) == 0})
	if err != nil {
		return nil, err
	}
	var named []string
	view, err := c.view(c.Workspace)
	isShared := err == nil && view.Workspace.Exists
	if isShared {
		named = view.Workspace.SyncAgents
	}
	for _, agent := range c.exporter.Agents {
		isListed := slices.ContainsFunc(targets, func(t exporters.Target) bool { return t.Agent == agent })
		for _, target := range exporters.Targets(agent, c.Host, c.Workspace) {
			isUsersToo := slices.ContainsFunc(targets, func(t exporters.Target) bool { return t.Agent == agent && t.SameFile(target) })
			// A team's files are checked in CI too, where no agent is installed.
			isTeams := slices.Contains(named, agent.ID) || isShared && named == nil && target.Exists() &&
				!slices.ContainsFunc(targets, target.SameFile)
			if !isUsersToo && (isListed || len(agents) == 0) && (isTeams || c.exporter.Manages(target) || isListed && target.Exists()) {
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

func (c *change) statuses(agents []string) ([]exporters.Status, error) {
	here, err := c.view(c.Workspace)
	if err != nil {
		return nil, err
	}
	targets, err := c.watched(agents)
	if err != nil {
		return nil, err
	}
	var statuses []exporters.Status
	for _, target := range targets {
		if err := c.exporter.FollowTeamsMode(target, sharedEntries(here)); err != nil {
			return nil, err
		}
		entries, err := c.expectedIn(target)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, c.exporter.Status(target, entries, c.expectation(target, targets, here, len(agents) > 0))...)
	}
	for _, on := range c.stillOn(here) {
		if i := slices.IndexFunc(statuses, func(s exporters.Status) bool {
			return s.Name == on.Name && s.File == on.File && s.State == exporters.InSync
		}); i >= 0 {
			statuses[i] = on
		}
	}
	return statuses, nil
}

// expectation says what the target must hold. One of an agent's files speaks for its others in that scope.
func (c *change) expectation(target exporters.Target, all []exporters.Target, here *registry.View, isNamed bool) exporters.Expectation {
	isDue := isNamed && !here.Workspace.Exists
	if named := here.Workspace.SyncAgents; target.Workspace != "" {
		isDue = here.Workspace.Exists && (named == nil || slices.Contains(named, target.Agent.ID))
	}
	if isDue {
		return exporters.ExpectAll
	}
	expected := c.exporter.Expects(target)
	for _, other := range all {
		if other.Agent == target.Agent && other.Workspace == target.Workspace && other.Kind != target.Kind {
			expected = max(expected, c.exporter.Expects(other))
		}
	}
	return expected
}

// stillOn lists the exported entries that the workspace's off switches do not reach. The exporter must be open.
func (c *change) stillOn(view *registry.View) (statuses []exporters.Status) {
	for _, own := range switchedOff(view) {
		statuses = append(statuses, c.exporter.StillOn(own, c.isProven(own))...)
	}
	return statuses
}

// switchedOff lists the user's own servers that the workspace switches off.
func switchedOff(view *registry.View) (entries []*registry.Entry) {
	for _, entry := range view.Entries() {
		if entry.DisabledReason == registry.OffHere {
			entries = append(entries, view.User.Entry(entry.Name))
		}
	}
	return entries
}

// expectedIn lists what the target was given, as it stands now, and what its last export would give it today.
func (c *change) expectedIn(target exporters.Target) ([]*registry.Entry, error) {
	view, exportable, err := c.exportable(target.Workspace != "", nil)
	if err != nil {
		return nil, err
	}
	var entries []*registry.Entry
	var toolset *registry.Toolset
	isGiven := map[string]bool{}
	for _, record := range c.exporter.Records(target) {
		entry, err := c.entryOf(record)
		if err != nil {
			return nil, err
		}
		if entry != nil && !isGiven[entry.Name] && (record.Shared || view.Shared[entry.Name] == nil) {
			isGiven[entry.Name], entries = true, append(entries, entry)
		}
		toolset = cmp.Or(toolset, view.Toolsets[record.Toolset])
	}
	for i, entry := range exportable {
		if toolset != nil {
			exportable[i] = toolset.Narrow(entry)
		}
	}
	if c.wantsGateway(target, "") {
		return entries, nil
	}
	for _, entry := range withBridge(exportable, exportable, target) {
		if !isGiven[entry.Name] {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// AgentListing describes one agent.
type AgentListing struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Installed bool            `json:"installed"`
	Checked   agents.Evidence `json:"checked"`
	// UserFiles and ProjectFiles are where an export would write.
	UserFiles    []string `json:"userFiles"`
	ProjectFiles []string `json:"projectFiles"`
}

// Agents describes every agent.
func (a *App) Agents() ([]AgentListing, error) {
	file, err := registry.Load(a.Dirs.Registry())
	if err != nil {
		return nil, err
	}
	paths := func(targets []exporters.Target) []string {
		paths := []string{}
		for _, target := range targets {
			if !slices.Contains(paths, target.Path) {
				paths = append(paths, target.Path)
			}
		}
		return paths
	}
	var listings []AgentListing
	for _, agent := range agents.WithDeclared(file.Agents) {
		listings = append(listings, AgentListing{
			ID: agent.ID, Name: agent.Name, Installed: agent.Installed(a.Host), Checked: agent.Evidence,
			UserFiles:    paths(exporters.Targets(agent, a.Host, "")),
			ProjectFiles: paths(exporters.Targets(agent, a.Host, a.Workspace)),
		})
	}
	return listings, nil
}
