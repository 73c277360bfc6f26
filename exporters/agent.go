// Package exporters owns the table of agents and their dialects, the plans that export entries to agents'
// files and remove them, and the record of which entries are ours. It never sees a value from the keyring.
package exporters

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

// Agent is one row of the table: a program that keeps servers in files of its own.
type Agent struct {
	ID, Name string
	// MCP says where and how the agent keeps MCP servers.
	MCP *Home
}

// Home is where an agent keeps one kind of entry.
type Home struct {
	Format
	// User lists the files that may hold the user's entries. The first that exists is used, else the first.
	User func(Host) []string
	// Project is the same, relative to the workspace, with forward slashes.
	Project []string
	// UserLock is the lock that the agent itself takes on the user's file.
	UserLock txn.LockKind
	// AfterUser and AfterProject say what is left to do before a new entry is active.
	AfterUser, AfterProject string
}

// Format is the shape of an agent's file.
type Format struct {
	Syntax    splice.Syntax
	Container splice.Path
	Dialect   Dialect
	// Accepts lists the habits of hand-edited files that the agent itself can load.
	Accepts splice.Features
}

// Dialect turns registry entries into an agent's.
type Dialect interface {
	// Render returns nil for an entry that the agent's file should not hold.
	Render(entry *registry.Entry, mode Mode, launcher Launcher) (*Rendered, error)
}

// Host is the machine whose agents are meant. Tests describe other systems with it.
type Host struct {
	OS, Home string
	Getenv   func(string) string
}

func (h Host) home(parts ...string) string {
	return filepath.Join(append([]string{h.Home}, parts...)...)
}

// dir is the folder that the variable names, or otherwise if it is not set.
func (h Host) dir(variable, otherwise string) string {
	if value := h.Getenv(variable); value != "" {
		if absolute, err := filepath.Abs(value); err == nil {
			return absolute
		}
	}
	return otherwise
}

// Target is one file of one agent.
type Target struct {
	Format
	Agent *Agent
	Kind  registry.Kind
	Path  string
	// Workspace is the project that the file belongs to, and empty for the user's file.
	Workspace string
	home      *Home
}

// Scope is "user" or "project".
func (t Target) Scope() string {
	if t.Workspace != "" {
		return "project"
	}
	return "user"
}

func (t Target) at(name string) splice.Path { return append(slices.Clip(t.Container), name) }

func (t Target) fileOptions() txn.Options {
	if t.Workspace != "" {
		return txn.Options{Mode: 0o644}
	}
	return txn.Options{Lock: t.home.UserLock}
}

// Targets returns the agent's files for the user, or for a workspace if one is given.
func (a *Agent) Targets(host Host, workspace string) ([]Target, error) {
	var candidates []string
	if workspace == "" {
		candidates = a.MCP.User(host)
	} else {
		for _, relative := range a.MCP.Project {
			candidates = append(candidates, filepath.Join(workspace, filepath.FromSlash(relative)))
		}
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%s has no project file; export without --project", a.Name)
	}
	path := candidates[max(0, slices.IndexFunc(candidates, exists))]
	return []Target{a.target(registry.MCP, path, workspace)}, nil
}

func (a *Agent) target(kind registry.Kind, path, workspace string) Target {
	return Target{Format: a.MCP.Format, Agent: a, Kind: kind, Path: path, Workspace: workspace, home: a.MCP}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Agents is a list of agents.
type Agents []*Agent

// Find returns the agent with that id, in any letter case.
func (as Agents) Find(id string) (*Agent, error) {
	if i := slices.IndexFunc(as, func(a *Agent) bool { return strings.EqualFold(a.ID, id) }); i >= 0 {
		return as[i], nil
	}
	return nil, registry.UnknownAgent(id, as.IDs())
}

// IDs lists the agents' ids.
func (as Agents) IDs() []string {
	ids := make([]string, len(as))
	for i, agent := range as {
		ids[i] = agent.ID
	}
	return ids
}

// Unloadable names what keeps the agent from loading a file with these features, or is empty.
func (f Format) Unloadable(features splice.Features) string {
	var faults []string
	if features.BOM && !f.Accepts.BOM {
		faults = append(faults, "an invisible byte order mark")
	}
	if features.Comments && !f.Accepts.Comments {
		faults = append(faults, "comments")
	}
	if features.TrailingCommas && !f.Accepts.TrailingCommas {
		faults = append(faults, "trailing commas")
	}
	return strings.Join(faults, " and ")
}
