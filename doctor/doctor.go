// Package doctor owns the checks of registered servers, and the diagnosis of what they saw.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"toolctl/internal/launch"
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
	// CacheDir keeps what the servers listed, and StateDir the results and the accepted tools. Empty keeps nothing.
	CacheDir, StateDir string
	// Accept takes the tools that the servers list now as the accepted ones.
	Accept bool
}

// Check examines all entries at once, and returns their results in the same order. It calls report, unless
// nil, with each result as it arrives, never concurrently. The error is ctx's, and results that it cut
// short are left out. Every server has ended when Check returns.
func (d *Doctor) Check(ctx context.Context, entries []*registry.Entry, report func(Result)) ([]Result, error) {
	enabled := slices.DeleteFunc(slices.Clone(entries), func(e *registry.Entry) bool { return !e.IsEnabled() })
	// One request for all secrets costs one unlock prompt, or one wait for a stalled keyring.
	prefetch := sync.OnceFunc(func() { _ = d.Preparer.Prefetch(ctx, enabled) }) // Resolve repeats a failure

	results := make([]Result, len(entries))
	var checks sync.WaitGroup
	var reporting sync.Mutex
	for i, entry := range entries {
		checks.Go(func() {
			c := check{Doctor: d, entry: entry, prefetch: prefetch, limit: cmp.Or(d.Timeout, entry.StartupLimit())}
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
	return slices.DeleteFunc(results, func(r Result) bool { return r.Status == "" }), ctx.Err()
}
