package rpc

import "time"

// Deadline limits one request. The zero value is no limit.
type Deadline struct {
	Limit time.Duration
	// Err is what the request fails with.
	Err error
	// IsSilent keeps the other end from being told, for a request that its protocol forbids to cancel.
	IsSilent bool
}

// clock runs out at a request's deadline. The Peer's lock guards it.
type clock struct {
	// timer is nil if the request has no limit, or has ended.
	timer  *time.Timer
	endsAt time.Time
	pauses int
	left   time.Duration
}

func (c *clock) stop() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

func (p *Peer) startClockLocked(r *request, deadline Deadline) {
	if deadline.Limit == 0 {
		return
	}
	r.clock.endsAt = time.Now().Add(deadline.Limit)
	r.clock.timer = time.AfterFunc(deadline.Limit, func() { p.expire(r, deadline) })
}

func (p *Peer) expire(r *request, deadline Deadline) {
	p.mu.Lock()
	isOpen := p.open.Get(r.id) == r
	if isOpen {
		p.open.Take(r.id)
		r.clock.stop()
	}
	p.mu.Unlock()
	if !isOpen {
		return
	}
	if r.isSent && !deadline.IsSilent {
		_ = p.Post(p.options.Cancellation(r.id, deadline.Err.Error())) // an end that does not read cannot be told
	}
	r.waiter.Fail(deadline.Err)
}

// Pause stops the clocks of all open requests while the other end waits for the answer to one of its own.
// JSON-RPC does not say which of ours caused that one.
func (p *Peer) Pause(theirID []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.open.Values()
	if !p.paused.Add(theirID, open) {
		return
	}
	for _, r := range open {
		c := &r.clock
		c.pauses++
		if c.pauses == 1 && c.timer != nil {
			c.timer.Stop()
			c.left = time.Until(c.endsAt)
		}
	}
}

// Resume undoes Pause.
func (p *Peer) Resume(theirID []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.paused.Take(theirID) {
		c := &r.clock
		c.pauses--
		if c.pauses == 0 && c.timer != nil {
			c.endsAt = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
	}
}
