package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"toolctl/doctor"
	"toolctl/exporters"
	"toolctl/exporters/agents"
	"toolctl/internal/lsp/discover"
	"toolctl/internal/problem"
	"toolctl/registry"
)

// Checkup is what doctor is to look at.
type Checkup struct {
	Entries []*registry.Entry
	// Timeout, unless zero, replaces every entry's startup timeout.
	Timeout time.Duration
	// Accept takes the servers' present tools as the known ones.
	Accept bool
	// DryRun accepts nothing and keeps no result.
	DryRun bool
	// Version is toolctl's own.
	Version string

	// known are the problems that were met in choosing the entries.
	known []problem.Problem
	// discovered holds those of the entries that are in no registry.
	discovered map[*registry.Entry]discover.Server
	// isTrial means that the entries are not saved yet, so that nothing is kept of them.
	isTrial bool
	// whole adds the rest of the set-up.
	whole bool
	// as is the agent whose files the entries come from. Each then carries its whole environment.
	as *agents.Agent
	// sources has the place of each of those entries, by its name here.
	sources map[string]*exporters.Found
	// locations has, by name, the entries that are not in the registry.
	locations map[string]problem.Location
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
	if checkup.Entries, err = file.Select(names...); checkup.whole && a.Toolset == "" {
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

// Examine runs the checkup. It calls report with each result as it arrives, and returns them all in a stable order.
func (a *App) Examine(ctx context.Context, checkup *Checkup, report func(doctor.Result)) ([]doctor.Result, error) {
	drivers, stop, err := a.HostedDrivers()
	if err != nil {
		return nil, err
	}
	defer stop()
	setup := make(chan []problem.Problem, 1)
	go func() { setup <- a.problemsOf(ctx, checkup) }()

	checker := doctor.Doctor{
		Preparer: a.Preparer(), Drivers: drivers, Timeout: checkup.Timeout, Version: checkup.Version,
		Accept: checkup.Accept && !checkup.DryRun, Trial: checkup.isTrial || checkup.DryRun,
		Locations: checkup.locations,
	}
	checker.Trusted, checker.Discovered = a.trustsPrograms(), checkup.discovered
	agentsOf := func(*registry.Entry) agents.List { return agents.List{checkup.as} }
	if checkup.as == nil {
		exportedTo := a.exportedTo()
		agentsOf = func(entry *registry.Entry) agents.List {
			return exportedTo(entry, (*exporters.Record).InFile)
		}
		checker.CacheDir, checker.StateDir = a.Dirs.Cache, a.Dirs.State
		checker.NativeAgents = func(entry *registry.Entry) (names []string) {
			for _, agent := range exportedTo(entry, (*exporters.Record).HasURL) {
				names = append(names, agent.Name)
			}
			return names
		}
		checker.Places = a.Places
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
		checker.NoFallback = func(entry *registry.Entry) bool { return checkup.sources[entry.Name].LacksFallback() }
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
	results, err := checker.Check(ctx, checkup.Entries, func(result doctor.Result) { report(a.inAgentTerms(checkup, result)) })
	for i, result := range results {
		results[i] = a.inAgentTerms(checkup, result)
	}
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

func (a *App) problemsOf(ctx context.Context, checkup *Checkup) []problem.Problem {
	switch {
	case checkup.as != nil:
		return append(checkup.known, a.setupProblems(ctx, checkup.as.ID)...)
	case checkup.whole:
		return append(checkup.known, a.setupProblems(ctx)...)
	}
	return checkup.known
}

// exportedTo returns a function that lists the built-in agents whose record of an entry matches.
func (a *App) exportedTo() func(*registry.Entry, func(*exporters.Record) bool) agents.List {
	all := agents.Builtin()
	ledger, err := exporters.LoadLedger(a.Dirs.State, a.Places)
	return func(entry *registry.Entry, matches func(*exporters.Record) bool) (agents agents.List) {
		if err != nil {
			return nil // the set-up's problems include it
		}
		for _, record := range ledger.Of(entry.Name) {
			for _, agent := range all {
				if matches(record) && slices.Contains(record.Agents, agent.ID) && !slices.Contains(agents, agent) {
					agents = append(agents, agent)
				}
			}
		}
		return agents
	}
}
