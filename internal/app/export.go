package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolctl/exporters"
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
	chosen := map[*exporters.Agent]bool{}
	for _, id := range request.Agents {
		agent, err := exporter.Agents.Find(id)
		if err != nil {
			return nil, err
		}
		found := agent.Targets(c.Host, workspace)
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
		if found := agent.Targets(c.Host, workspace); slices.ContainsFunc(found, exporter.Manages) || agent.Installed(c.Host) {
			targets = append(targets, found...)
		}
	}
	if len(targets) == 0 {
		c.note("no installed agent was found; toolctl agents shows where it looked")
	}
	return targets, nil
}

func (c *change) export(request ExportRequest) error {
	editor, err := c.registry()
	if err != nil {
		return err
	}
	entries, err := Select(editor.File, request.Only...)
	if err != nil {
		return err
	}
	targets, err := c.targets(request)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		c.note("the registry is empty; add a server with toolctl add")
	}
	for _, target := range targets {
		if err := c.exporter.Export(target, entries, request.Mode); err != nil {
			return err
		}
		// A registry that is missing, as under a mistyped --home, must not empty the agents' files.
		if len(request.Only) == 0 && editor.Exists {
			err := c.exporter.Withdraw(target, func(name string) bool {
				entry := editor.Entry(name)
				return entry == nil || entry.Kind != target.Kind
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// withdraw needs no registry, so that it also works when that is broken or gone.
func (c *change) withdraw(request ExportRequest) error {
	_, _ = c.registry() // for the agents that it declares
	targets, err := c.targets(request)
	if err != nil {
		return err
	}
	for _, name := range request.Only {
		if len(c.exporter.Ledger.Of(name)) > 0 {
			continue
		}
		if editor, err := c.registry(); err != nil {
			return err
		} else if editor.Entry(name) == nil {
			return unknownEntry(editor.File, name)
		}
	}
	for _, target := range targets {
		err := c.exporter.Withdraw(target, func(name string) bool { return len(request.Only) == 0 || slices.Contains(request.Only, name) })
		if err != nil {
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
		entries, err := Select(c.editor.File, request.Only...)
		if err != nil {
			return err
		}
		targets, err := c.targets(request)
		for _, target := range targets {
			text, err := c.exporter.Print(target, entries, request.Mode)
			if err != nil {
				return err
			}
			printed = append(printed, Printed{Agent: target.Agent.ID, File: target.Path, Text: text})
		}
		return err
	})
	return printed, err
}
