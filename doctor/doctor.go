// Package doctor owns the checks of registered servers, and the diagnosis of what they saw.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"toolctl/internal/launch"
	"toolctl/internal/lsp/discover"
	"toolctl/internal/places"
	"toolctl/internal/problem"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
	"toolctl/registry"
)

// Doctor checks entries.
type Doctor struct {
	// Preparer must have a Store, whose redactor every result goes through.
	Preparer launch.Preparer
	// Drivers reach the servers, by transport name.
	Drivers map[string]plugins.Driver
	// Timeout, unless zero, replaces every entry's startup timeout.
	Timeout time.Duration
	// Version is toolctl's own, which servers are told.
	Version string
	// StartLimits, unless nil, says how long each agent that has the entry waits for it to start, by the agent's name.
	StartLimits func(*registry.Entry) map[string]time.Duration
	// DesktopAgents, unless nil, names the agents that have the entry and are not started from a shell.
	DesktopAgents func(*registry.Entry) []string
	// NativeAgents, unless nil, names the agents that reach the entry's server by themselves.
	NativeAgents func(*registry.Entry) []string
	// NoFallback, unless nil, reports whether an http entry is to fail if its server speaks only HTTP+SSE.
	NoFallback func(*registry.Entry) bool
	// CacheDir keeps what the servers listed, and StateDir the results and the accepted tools. Empty keeps nothing.
	CacheDir, StateDir string
	// Places names the project in what StateDir keeps.
	Places *places.Places
	// Accept takes the tools that the servers list now as the accepted ones.
	Accept bool
	// Trial compares with what was kept, and keeps nothing.
	Trial bool
	// Trusted lets language servers see the workspace, and any server take its code from there.
	Trusted bool
	// Locations says, by name, where those of the entries are defined that are not in the registry.
	Locations map[string]problem.Location
	// Discovered holds those of the entries that are in no registry.
	Discovered map[*registry.Entry]discover.Server
}

// round is what the checks of one call to Check share.
type round struct {
	*Doctor
	prefetch func()
	// storedSecrets lists names, for a suggestion.
	storedSecrets func() []string
	pacer         *pacer
	// asking is held for a call to one of the Doctor's functions, which need not be safe for concurrent use.
	asking sync.Mutex
}

func (d *Doctor) redact(text string) string { return d.Preparer.Store.Redactor().String(text) }

func (d *Doctor) state() toolcache.State {
	return toolcache.State{Dir: d.StateDir, Workspace: d.Preparer.Workspace, Places: d.Places}
}

// Check examines the entries side by side, and returns their results in the same order. It calls report, unless
// nil, with each result as it arrives, never concurrently. The error is ctx's, and results that it cut
// short are left out. Every server has ended when Check returns. If the results cannot be kept, one more
// follows them, of the kind Setup.
func (d *Doctor) Check(ctx context.Context, entries []*registry.Entry, report func(Result)) ([]Result, error) {
	enabled := slices.DeleteFunc(slices.Clone(entries), func(e *registry.Entry) bool { return !e.IsEnabled() })
	// One request for all secrets costs one unlock prompt, or one wait for a stalled keyring.
	prefetch := sync.OnceFunc(func() { _ = d.Preparer.Prefetch(ctx, enabled) }) // Resolve repeats a failure
	storedSecrets := sync.OnceValue(func() []string {
		names, _ := d.Preparer.Store.List(ctx) // the fault is clear without them
		return names
	})
	shared := &round{Doctor: d, prefetch: prefetch, storedSecrets: storedSecrets, pacer: newPacer()}
	pacing, stop := context.WithCancel(ctx)
	defer stop()
	go shared.pacer.run(pacing)

	results := make([]Result, len(entries))
	var checks sync.WaitGroup
	var reporting sync.Mutex
	for i, entry := range entries {
		checks.Go(func() {
			limit := cmp.Or(d.Timeout, entry.StartupLimit())
			c := check{round: shared, entry: entry, location: d.Locations[entry.Name], limit: limit}
			defer c.close() // after the report, which need not wait for a slow exit
			result := c.run(ctx)
			reporting.Lock()
			defer reporting.Unlock()
			if ctx.Err() != nil {
				return
			}
			results[i] = result
			if report != nil {
				report(result)
			}
		})
	}
	checks.Wait()
	if err := d.keep(entries, results); err != nil {
		result := Result{Name: "health", Kind: Setup, Status: Ready, CheckedAt: time.Now().UTC().Truncate(time.Second)}
		result.warn(notKept("the results were not kept for toolctl list", err))
		results = append(results, result)
	}
	return slices.DeleteFunc(results, func(r Result) bool { return r.Status == "" }), ctx.Err()
}

// keep records the results for list and show.
func (d *Doctor) keep(entries []*registry.Entry, results []Result) error {
	health := map[*registry.Entry]toolcache.Health{}
	for i, r := range results {
		if _, isDiscovered := d.Discovered[entries[i]]; r.Status != "" && r.Status != Disabled && !isDiscovered {
			health[entries[i]] = toolcache.Health{Status: string(r.Status), Summary: r.Summary, Fix: r.Fix, CheckedAt: r.CheckedAt}
		}
	}
	if d.StateDir == "" || d.Trial || len(health) == 0 {
		return nil
	}
	return d.state().RecordHealth(health)
}
