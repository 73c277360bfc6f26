package lsp

import (
	"context"
	"slices"
	"sync"

	"toolctl/internal/activity"
)

// standing is a profile's state over all its roots. The pool's lock guards it.
type standing struct {
	processes int
	isStopped bool
}

// SetRunning stops a profile's servers and refuses calls to them, or lets the next call start them again.
// The recorder hears when they have ended.
func (p *Pool) SetRunning(profile string, run bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, srv := range p.servers {
		if srv.profile == profile && !run {
			srv.halt()
		}
	}
	now := p.standings[profile]
	now.isStopped = !run
	p.settle(profile, now, "")
}

// settle stores a standing, and reports it if the profile has no process. It needs the pool's lock.
func (p *Pool) settle(profile string, now standing, detail string) {
	p.standings[profile] = now
	switch {
	case now.processes > 0:
	case p.isClosed:
		p.options.Recorder.State(profile, activity.Gone, "")
	case now.isStopped:
		p.options.Recorder.State(profile, activity.Stopped, "")
	default:
		p.options.Recorder.State(profile, activity.Idle, detail)
	}
}

// live sees a run through from its handshake to the end of its process.
func (p *Pool) live(ctx context.Context, r *run, profile Profile, root string) {
	r.session, r.err = p.handshake(ctx, profile, root)
	close(r.ready)
	failure := r.err
	if r.err == nil {
		p.options.Recorder.State(profile.Name, activity.Running, "in "+root)
		select {
		case <-ctx.Done():
		case <-r.session.ended:
			failure = r.session.fault
		}
		r.session.stop()
	}
	detail := ""
	if failure != nil && ctx.Err() == nil {
		detail = failure.Error()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.standings[profile.Name]
	now.processes--
	p.settle(profile.Name, now, detail)
}

// Usage collects the profiles that were asked under a context.
type Usage struct {
	mu       sync.Mutex
	profiles []string
}

type usageKey struct{}

// WithUsage returns a context whose queries are noted.
func WithUsage(ctx context.Context) (context.Context, *Usage) {
	usage := &Usage{}
	return context.WithValue(ctx, usageKey{}, usage), usage
}

// Profiles returns their names, sorted.
func (u *Usage) Profiles() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(u.profiles)))
}

func noteUsage(ctx context.Context, profile string) {
	if usage, ok := ctx.Value(usageKey{}).(*Usage); ok {
		usage.mu.Lock()
		defer usage.mu.Unlock()
		usage.profiles = append(usage.profiles, profile)
	}
}
