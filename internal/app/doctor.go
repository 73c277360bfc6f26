package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolctl/doctor"
	"toolctl/exporters"
	"toolctl/internal/lsp/discover"
	"toolctl/registry"
)

// Checkup is what doctor is to look at.
type Checkup struct {
	Entries []*registry.Entry
	// Timeout, unless zero, replaces every entry's startup timeout.
	Timeout time.Duration
	// Accept takes the servers' present tools as the known ones.
	Accept bool
	// Version is toolctl's own.
	Version string

	// known are the problems that were met in choosing the entries.
	known []exporters.Problem
	// discovered holds those of the entries that are in no registry.
	discovered map[*registry.Entry]discover.Server
	// isTrial means that the entries are not saved yet, so that nothing is kept of them.
	isTrial bool
	// whole adds the rest of the set-up.
	whole bool
	// as is the agent whose files the entries come from. Each then carries its whole environment.
	as *exporters.Agent
}

// Checkup chooses the named entries, or with no names all of them and the whole set-up.
// Of a broken registry it takes the entries that are sound.
func (a *App) Checkup(names ...string) (*Checkup, error) {
	checkup := &Checkup{whole: len(names) == 0}
	file, err := a.Registry()
	if err != nil {
		checkup.known = registryProblems(err)
		invalid, ok := errors.AsType[*registry.InvalidError](err)
		switch {
		case a.Toolset != "":
			return nil, err
		case ok && invalid.Path == a.Dirs.Registry():
			file = invalid.Sound
		default: // nothing of a broken workspace is trusted
			file, _ = registry.Load(a.Dirs.Registry())
		}
		if file == nil {
			return checkup, nil
		}
		if names = slices.DeleteFunc(names, func(name string) bool { return file.Entry(name) == nil }); len(names) == 0 && !checkup.whole {
			return checkup, nil
		}
	}
	if checkup.Entries, err = Select(file, names...); checkup.whole && a.Toolset == "" {
		a.addDiscovered(checkup)
	}
	return checkup, err
}

// addDiscovered adds to a checkup in a project the servers that its files call for.
func (a *App) addDiscovered(checkup *Checkup) {
	isProject := a.NamedRoot || slices.ContainsFunc([]string{registry.WorkspaceFile, ".git"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(a.Workspace, name))
		return err == nil
	})
	if !isProject {
		return
	}
	servers, _, err := a.LanguageServers()
	if err != nil { // a broken registry is among the checkup's problems
		return
	}
	census := discover.TakeCensus(a.Workspace)
	checkup.discovered = map[*registry.Entry]discover.Server{}
	for _, server := range servers {
		if server.Origin != discover.FromRegistry && len(census.Languages(server.Entry)) > 0 {
			checkup.Entries, checkup.discovered[server.Entry] = append(checkup.Entries, server.Entry), server
		}
	}
}

// CheckupAs chooses what is really in an agent's files, ours or not, with the environment that the agent gives.
// A project's entries are a stranger's code: they are included only if the workspace is trusted and mayRun says so.
func (a *App) CheckupAs(ctx context.Context, id string, names []string, mayRun func(entries []*registry.Entry) bool) (*Checkup, error) {
	checkup := &Checkup{}
	var found []*exporters.Found
	err := a.look(ctx, func(c *change) (err error) {
		if checkup.as, err = c.exporter.Agents.Find(id); err != nil {
			return err
		}
		for _, target := range slices.Concat(checkup.as.Targets(c.Host, ""), checkup.as.Targets(c.Host, c.Workspace)) {
			if target.Workspace == "" || !slices.ContainsFunc(found, func(f *exporters.Found) bool { return f.Target.SameFile(target) }) {
				entries, _ := c.exporter.Scan(target) // the set-up's problems include what is unreadable
				found = append(found, entries...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(found, func(f *exporters.Found) bool { return f.Name == name }) {
			return nil, fmt.Errorf("%s has no server named %s; run toolctl status %s", checkup.as.Name, name, checkup.as.ID)
		}
	}
	var project, shown []*registry.Entry
	for _, one := range found {
		switch {
		case len(names) > 0 && !slices.Contains(names, one.Name):
		case one.Problem != nil:
			checkup.skip(one.Name, one.Problem.Error(), "check it in the agent")
		case len(one.Entry.References(registry.SecretRef)) > 0:
			checkup.skip(one.Name, "it needs an input that only the agent holds", "check it in the agent")
		case one.Target.Workspace == "":
			checkup.Entries = append(checkup.Entries, a.asStartedBy(ctx, one, one.Name))
		default:
			project, shown = append(project, a.asStartedBy(ctx, one, one.Name+" (project)")), append(shown, Masked(one.Entry))
		}
	}
	if err := a.checkTrusted(); err != nil && len(project) > 0 { // they may be a teammate's export of it, under any name
		detail, fix, _ := strings.Cut(err.Error(), "; ")
		checkup.known = append(checkup.known, exporters.Problem{
			Agent: checkup.as.ID, Cause: string(doctor.CauseUntrusted), Summary: "the project's servers were not checked", Detail: detail, Fix: fix, Breaks: true,
		})
		return checkup, nil
	}
	if len(project) > 0 && !mayRun(shown) {
		for _, entry := range shown {
			checkup.skip(entry.Name, "it comes from the project's file, and would run "+TargetText(entry), "pass --yes if you trust it")
		}
		project = nil
	}
	checkup.Entries = append(checkup.Entries, project...)
	return checkup, nil
}

func (c *Checkup) skip(name, why, fix string) {
	c.known = append(c.known, exporters.Problem{Agent: c.as.ID, Cause: "not-checked", Summary: name + " was not checked", Detail: why, Fix: fix})
}

// asStartedBy expands the entry as its agent would, and spells out the environment that the agent gives it.
func (a *App) asStartedBy(ctx context.Context, found *exporters.Found, name string) *registry.Entry {
	found.Entry.Name = found.Name
	entry := found.Entry.Clone()
	a.Secrets.Redactor().Add(slices.Collect(maps.Values(literalCredentials(entry)))...)
	resolver := a.Preparer().Resolver
	if launch, err := resolver.Resolve(ctx, entry); err == nil { // else doctor meets the same fault, and explains it
		entry = launch.Entry
		inherited := found.Inherited(resolver.Environ, a.Host)
		maps.Copy(inherited, entry.Env)
		entry.Env = inherited
		entry.Rewrite(func(_ registry.Field, value string) string { return registry.Escape(value) })
	}
	entry.Name = name
	return entry
}

// Examine runs the checkup. It calls report with each result as it arrives, and returns them all in a stable order.
func (a *App) Examine(ctx context.Context, checkup *Checkup, report func(doctor.Result)) ([]doctor.Result, error) {
	drivers, stop, err := a.HostedDrivers()
	if err != nil {
		return nil, err
	}
	defer stop()
	setup := make(chan []exporters.Problem, 1)
	go func() { setup <- a.problemsOf(ctx, checkup) }()

	checker := doctor.Doctor{Preparer: a.Preparer(), Drivers: drivers, Timeout: checkup.Timeout, Version: checkup.Version, Accept: checkup.Accept, Trial: checkup.isTrial}
	if slices.ContainsFunc(checkup.Entries, func(e *registry.Entry) bool { return e.Kind == registry.LSP }) {
		options, _ := a.discovery() // a damaged record allows nothing, and toolctl trust explains it
		checker.Trusted, checker.Discovered = options.Trusted, checkup.discovered
	}
	agentsOf := func(*registry.Entry) exporters.Agents { return exporters.Agents{checkup.as} }
	if checkup.as == nil {
		checker.CacheDir, checker.StateDir, agentsOf = a.Dirs.Cache, a.Dirs.State, a.exportedTo()
		checker.DesktopAgents = func(entry *registry.Entry) (names []string) {
			for _, agent := range agentsOf(entry) {
				if agent.Runtime.Desktop {
					names = append(names, agent.Name)
				}
			}
			return names
		}
	} else {
		checker.Preparer.Environ = nil
	}
	checker.StartLimits = func(entry *registry.Entry) map[string]time.Duration {
		limits := map[string]time.Duration{}
		for _, agent := range agentsOf(entry) {
			if limit := agent.StartLimit(entry); limit > 0 {
				limits[agent.Name] = limit
			}
		}
		return limits
	}
	results, err := checker.Check(ctx, checkup.Entries, report)
	problems := <-setup
	if checkup.whole && err == nil {
		problems = append(problems, a.storeProblems(ctx, checkup.Entries)...)
	}
	for _, problem := range problems {
		results = append(results, doctor.Finding(problem, a.Secrets.Redactor().String))
		report(results[len(results)-1])
	}
	return append([]doctor.Result{}, results...), err
}

func (a *App) problemsOf(ctx context.Context, checkup *Checkup) []exporters.Problem {
	switch {
	case checkup.as != nil:
		return append(checkup.known, a.setupProblems(ctx, checkup.as.ID)...)
	case checkup.whole:
		return append(checkup.known, a.setupProblems(ctx)...)
	}
	return checkup.known
}

// exportedTo returns a function that lists the built-in agents that hold an entry.
func (a *App) exportedTo() func(*registry.Entry) exporters.Agents {
	all := exporters.Builtin()
	ledger, err := exporters.LoadLedger(a.Dirs.State)
	return func(entry *registry.Entry) (agents exporters.Agents) {
		if err != nil {
			return nil // the set-up's problems include it
		}
		for _, record := range ledger.Of(entry.Name) {
			for _, agent := range all {
				if record.InFile() && slices.Contains(record.Agents, agent.ID) && !slices.Contains(agents, agent) {
					agents = append(agents, agent)
				}
			}
		}
		return agents
	}
}
