// Package exporters owns the table of agents and their dialects, the plans that export entries to agents'
// files, remove them and import them, and drift. It never sees a value from the keyring.
package exporters

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

// Evidence says how well an agent's row is known.
type Evidence string

// The kinds of evidence.
const (
	// Connected: the test suite has the real agent connect to exported servers.
	Connected Evidence = "connects"
	// Loaded: the test suite has the real agent load exported entries.
	Loaded Evidence = "loads"
	// ReadAbout: the row comes from the agent's documentation or source.
	ReadAbout Evidence = "read about"
	Declared  Evidence = "declared"
)

// Agent is one row of the table: a program that keeps servers in files of its own.
type Agent struct {
	ID, Name string
	Evidence Evidence
	// Program on PATH, or Folder in the home, shows that it is installed, as does the folder of its file.
	// Program is empty where unrelated programs have the same name.
	Program, Folder string
	Runtime         Runtime
	// MCP and LSP say where and how the agent keeps each kind of entry. Either may be nil.
	MCP, LSP *Home
	// like is the built-in agent whose dialect a declared one shares.
	like string
}

// Home is where an agent keeps one kind of entry.
type Home struct {
	Format
	// ProjectFormat is set where a project's file has another shape than the user's.
	ProjectFormat *Format
	// User lists the files that may hold the user's entries. New ones go to the first that exists, else the first.
	// It is nil if the agent has no such file.
	User func(Host) []string
	// Installs means that each of those files belongs to a separate installation, and each that is there gets all.
	Installs bool
	// Project lists a project's files like User, relative to the workspace. A later one may be a pattern.
	Project []string
	// OwnFile means that the first of those is toolctl's alone, and always gets the new entries.
	OwnFile bool
	// UserLock is the lock that the agent itself takes on the user's file.
	UserLock txn.LockKind
	// AfterUser and AfterProject say what is left to do before a new entry is active.
	AfterUser, AfterProject string
	// Rules lists the places outside an entry where the agent limits servers by their names.
	Rules func(*inspection) []rulePlace
	// Merges means that a project's entry is laid over the user's of that name, key by key.
	Merges bool
	// KnownProjects is the table in the user's file whose keys are the folders that the agent has worked in.
	KnownProjects string
	// Check looks at what an export would do to the agent's other entries and files.
	Check func(*inspection)
}

// Format is the shape of an agent's file.
type Format struct {
	Syntax    splice.Syntax
	Container splice.Path
	// List means that a new container is a list of entries with names.
	List bool
	// NeedsContainer means that the agent refuses a file without one.
	NeedsContainer bool
	// MayBeSwitch means that true or false may stand in place of the container.
	MayBeSwitch bool
	Annex       Annex
	// Header is what a new file needs beside the container.
	Header splice.Object
	// Elsewhere lists further containers that the agent reads in the file, given the workspace.
	Elsewhere func(workspace string) []splice.Path
	// MayBeFlat means that some agent also loads the file's entries without their container.
	MayBeFlat bool
	// Projects is the table in which the user's file has, for each project's folder, a container of its own.
	Projects string
	Dialect  Dialect
	// Accepts lists the habits of hand-edited files that the agent itself can load.
	Accepts splice.Features
}

// Dialect translates between registry entries and an agent's.
type Dialect interface {
	// Render returns nil for an entry that the agent's file should not hold.
	Render(entry *registry.Entry, mode Mode, launcher Launcher) (*Rendered, error)
	// Flatten brings an entry in any layout that the agent accepts into the one that Render writes.
	Flatten(value map[string]any) map[string]any
	// read takes what it can of a flattened entry. Its error says why the entry cannot be imported.
	read(source *reader) (*Reading, error)
	keys() entryKeys
}

// Target is one file of one agent.
type Target struct {
	Format
	Agent *Agent
	Kind  registry.Kind
	Path  string
	// Workspace is the project that the file belongs to, and empty for the user's file.
	Workspace string
	// siblings are the other files that the same installation may read in the same scope.
	siblings []string
	home     *Home
}

// Scope is "user" or "project".
func (t Target) Scope() string {
	if t.Workspace != "" {
		return "project"
	}
	return "user"
}

// Exists reports whether the file is there.
func (t Target) Exists() bool { return exists(t.Path) }

func (t Target) at(name string) splice.Path { return append(slices.Clip(t.Container), name) }

// withSiblings lists the target, and a target for each of its siblings.
func (t Target) withSiblings() []Target {
	all := []Target{t}
	for _, path := range t.siblings {
		all = append(all, t.Agent.target(t.Kind, path, t.Workspace))
	}
	return all
}

func (t Target) fileOptions() txn.Options {
	if t.Workspace != "" {
		return txn.Options{Mode: 0o644, Within: t.Workspace}
	}
	return txn.Options{Lock: t.home.UserLock}
}

// Targets returns the agent's files for the user, or for a workspace if one is given.
// There are none if the agent has no such scope.
func (a *Agent) Targets(host Host, workspace string) []Target {
	return append(a.targets(registry.MCP, host, workspace), a.targets(registry.LSP, host, workspace)...)
}

func (a *Agent) homeOf(kind registry.Kind) *Home {
	if kind == registry.LSP {
		return a.LSP
	}
	return a.MCP
}

func (a *Agent) targets(kind registry.Kind, host Host, workspace string) []Target {
	home := a.homeOf(kind)
	candidates := home.candidates(host, workspace)
	if len(candidates) == 0 {
		return nil
	}
	var targets []Target
	if home.Installs && workspace == "" {
		for _, path := range candidates {
			if exists(filepath.Dir(path)) {
				targets = append(targets, a.target(kind, path, ""))
			}
		}
		if len(targets) > 0 {
			return targets
		}
	}
	chosen := 0
	if !home.OwnFile {
		chosen = max(0, slices.IndexFunc(candidates, exists))
	}
	target := a.target(kind, candidates[chosen], workspace)
	target.siblings = slices.Delete(candidates, chosen, chosen+1)
	return []Target{target}
}

func (h *Home) candidates(host Host, workspace string) []string {
	switch {
	case h == nil || workspace == "" && h.User == nil:
		return nil
	case workspace == "":
		return h.User(host)
	}
	var paths []string
	for _, relative := range h.Project {
		if !strings.Contains(relative, "*") {
			paths = append(paths, under(workspace, relative))
			continue
		}
		paths = append(paths, slices.DeleteFunc(matching(workspace, relative), func(path string) bool { return slices.Contains(paths, path) })...)
	}
	return paths
}

func (a *Agent) target(kind registry.Kind, path, workspace string) Target {
	home := a.homeOf(kind)
	target := Target{Format: home.Format, Agent: a, Kind: kind, Path: path, Workspace: workspace, home: home}
	if workspace != "" && home.ProjectFormat != nil {
		target.Format = *home.ProjectFormat
	}
	return target
}

// Installed reports whether the agent seems to be on this machine.
func (a *Agent) Installed(host Host) bool {
	for _, path := range cmp.Or(a.MCP, a.LSP).User(host) {
		if dir := filepath.Dir(path); exists(path) || dir != host.Home && exists(dir) {
			return true
		}
	}
	if a.Folder != "" && exists(host.home(a.Folder)) {
		return true
	}
	_, err := exec.LookPath(a.Program)
	return err == nil
}

// Agents is a list of agents.
type Agents []*Agent

// WithDeclared returns the built-in agents and those of a validated registry.
func WithDeclared(declared map[string]*registry.Agent) Agents {
	agents := Builtin()
	for _, id := range slices.Sorted(maps.Keys(declared)) {
		agent, _ := agents.declare(id, declared[id])
		agents = append(agents, agent)
	}
	return agents
}

func (as Agents) declare(id string, declared *registry.Agent) (*Agent, error) {
	like, err := as.Find(declared.Dialect)
	if err != nil {
		return nil, err
	}
	home := &Home{Format: like.MCP.Format, User: func(h Host) []string {
		if rest, found := strings.CutPrefix(filepath.ToSlash(declared.Path), "~/"); found {
			return []string{h.home(rest)}
		}
		return []string{filepath.Clean(declared.Path)}
	}}
	if declared.ProjectPath != "" {
		home.Project = []string{declared.ProjectPath}
	}
	return &Agent{ID: id, Name: id, Evidence: Declared, MCP: home, like: like.ID}, nil
}

// Find returns the agent with that id, in any letter case.
func (as Agents) Find(id string) (*Agent, error) {
	if i := slices.IndexFunc(as, func(a *Agent) bool { return strings.EqualFold(a.ID, id) }); i >= 0 {
		return as[i], nil
	}
	if !isWord(id) {
		return nil, fmt.Errorf("unknown agent; choose from %s", strings.Join(as.IDs(), ", "))
	}
	return nil, registry.UnknownAgent(id, as.IDs())
}

// isWord tells a mistyped name from pasted text, which may hold a credential and is not to be repeated.
func isWord(text string) bool {
	const longest = 20
	return len(text) <= longest && !strings.ContainsAny(text, `{}"':=/`)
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
