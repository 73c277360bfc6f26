package supervisor

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Spec says what to run.
type Spec struct {
	// Name is the server's, as the user knows it.
	Name string
	// Key is equal for all who may use one copy.
	Key string
	// Detail tells the running copy from the name's others in `ps`. It may be empty.
	Detail string
	// Idle is how long the copy runs while nobody holds it. Zero is for ever.
	Idle time.Duration
	// Start returns once the process can take calls. Its context ends with the copy.
	// After an error nothing may be left running.
	Start func(context.Context, *Copy) (Process, error)
}

// Process is a started server, in the terms of its protocol. It reports its own end with Copy.Fail.
type Process interface {
	// Stop fails what is open with the reason, and returns when the process tree is gone. It is called once.
	Stop(reason error)
}

// Copy is one run of a server, from before its start until its processes are gone.
type Copy struct {
	supervisor        *Supervisor
	name, key, detail string
	// ctx ends with the copy, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// started is closed when Start has returned. process is nil if that failed.
	started, gone chan struct{}
	process       Process

	// The supervisor's lock guards the rest.
	hasAnswered, isUsed, hasFailed bool
	holders                        int
	idle                           time.Duration
	idleSince                      time.Time
	idleTimer                      *time.Timer
}

func (s *Supervisor) startLocked(named *server, spec Spec) *Copy {
	c := &Copy{
		supervisor: s, name: spec.Name, key: spec.Key, detail: spec.Detail, idle: spec.Idle,
		started: make(chan struct{}), gone: make(chan struct{}),
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	ended := slices.DeleteFunc(slices.Clone(named.copies), func(other *Copy) bool { return other.Err() == nil })
	named.copies = append(named.copies, c)
	named.lastFailure, named.isWithdrawn = nil, false
	s.running.Go(func() { c.run(spec, ended) })
	return c
}

// run is the whole life of the copy.
func (c *Copy) run(spec Spec, predecessors []*Copy) {
	defer c.remove()
	release := c.Hold()
	for _, predecessor := range predecessors {
		<-predecessor.gone
	}
	err := c.Err()
	if err == nil {
		c.process, err = spec.Start(c.ctx, c)
	}
	if err != nil {
		c.process = nil
		c.Fail(err)
	}
	close(c.started)
	release()
	<-c.ctx.Done()
	if c.process != nil {
		c.process.Stop(c.Err())
	}
}

func (c *Copy) remove() {
	c.supervisor.update(c.name, func(named *server) {
		named.copies = slices.DeleteFunc(named.copies, func(other *Copy) bool { return other == c })
		if c.idleTimer != nil {
			c.idleTimer.Stop()
		}
	})
	close(c.gone)
}

// Wait returns the process once it has started. It fails if the start does, or if the context ends first.
func (c *Copy) Wait(ctx context.Context) (Process, error) {
	select {
	case <-c.started:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.process == nil {
		return nil, c.Err()
	}
	return c.process, nil
}

// Err is nil while the copy lives, and then says why it has ended.
func (c *Copy) Err() error { return context.Cause(c.ctx) }

// Gone is closed when the copy has ended and its processes are gone.
func (c *Copy) Gone() <-chan struct{} { return c.gone }

// End ends the copy through no fault of its own. It does not wait.
func (c *Copy) End(reason error) {
	c.supervisor.update(c.name, func(*server) { c.cancel(reason) })
}

// Fail ends the copy and holds off the next. It does nothing if the copy has ended already.
func (c *Copy) Fail(err error) {
	c.supervisor.update(c.name, func(named *server) {
		if c.Err() == nil {
			c.hasFailed = true
			c.cancel(err)
			named.fail(c.key, err, c.hasAnswered && c.isUsed)
		}
	})
}

// HasFailed reports whether it was Fail that ended the copy.
func (c *Copy) HasFailed() bool {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	return c.hasFailed
}

// Answered notes the server's first sign of life.
func (c *Copy) Answered() {
	c.supervisor.update(c.name, func(*server) { c.hasAnswered = true })
}

// Used notes that the copy has got past its start, so that a crash from now on may be a call's doing.
func (c *Copy) Used() {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	c.isUsed = true
}

// Served notes that the server has answered a call, which clears its record of failures.
func (c *Copy) Served() {
	c.supervisor.update(c.name, func(named *server) { delete(named.backoffs, c.key) })
}

// Hold keeps the copy from being stopped as idle until release is called. It may have been just before.
func (c *Copy) Hold() (release func()) {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	c.holders++
	return sync.OnceFunc(c.release)
}

func (c *Copy) release() {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	c.holders--
	c.idleSince = time.Now()
	switch {
	case c.holders > 0 || c.idle == 0 || c.Err() != nil:
	case c.idleTimer == nil:
		c.idleTimer = time.AfterFunc(c.idle, c.endIfIdle)
	default:
		c.idleTimer.Reset(c.idle)
	}
}

// SetIdle replaces the spec's idle time, from the next release on.
func (c *Copy) SetIdle(idle time.Duration) {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	c.idle = idle
}

func (c *Copy) endIfIdle() {
	c.supervisor.update(c.name, func(*server) {
		if c.holders == 0 && c.idle > 0 && time.Since(c.idleSince) >= c.idle {
			c.cancel(errIdle)
		}
	})
}
