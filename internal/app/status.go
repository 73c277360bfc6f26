package app

import (
	"context"
	"slices"

	"toolctl/exporters"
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
	for _, agent := range c.exporter.Agents {
		isListed := slices.ContainsFunc(targets, func(t exporters.Target) bool { return t.Agent == agent })
		for _, target := range agent.Targets(c.Host, c.Workspace) {
			isUsersToo := slices.ContainsFunc(targets, func(t exporters.Target) bool { return t.Agent == agent && t.Path == target.Path })
			if !isUsersToo && (isListed || len(agents) == 0) && (c.exporter.Manages(target) || isListed && target.Exists()) {
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

func (c *change) statuses(agents []string) ([]exporters.Status, error) {
	targets, err := c.watched(agents)
	if err != nil {
		return nil, err
	}
	var statuses []exporters.Status
	entries := c.editor.Entries()
	for _, target := range targets {
		expected := c.exporter.Manages(target) || len(agents) > 0 && target.Workspace == ""
		statuses = append(statuses, c.exporter.Status(target, entries, expected)...)
	}
	return statuses, nil
}

// AgentListing describes one agent.
type AgentListing struct {
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Installed bool               `json:"installed"`
	Checked   exporters.Evidence `json:"checked"`
	// UserFiles and ProjectFiles are where an export would write.
	UserFiles    []string `json:"userFiles"`
	ProjectFiles []string `json:"projectFiles"`
}

// Agents describes every agent.
func (a *App) Agents() ([]AgentListing, error) {
	file, err := a.Registry()
	if err != nil {
		return nil, err
	}
	paths := func(targets []exporters.Target) []string {
		paths := []string{}
		for _, target := range targets {
			paths = append(paths, target.Path)
		}
		return paths
	}
	var listings []AgentListing
	for _, agent := range exporters.WithDeclared(file.Agents) {
		listings = append(listings, AgentListing{
			ID: agent.ID, Name: agent.Name, Installed: agent.Installed(a.Host), Checked: agent.Evidence,
			UserFiles: paths(agent.Targets(a.Host, "")), ProjectFiles: paths(agent.Targets(a.Host, a.Workspace)),
		})
	}
	return listings, nil
}
