package mux

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"toolctl/internal/rpc"
)

// How long the first handshake and the first list wait for servers that are not cached.
const (
	greetWait = time.Second
	listWait  = 3 * time.Second
	// An agent that lists only once never gets a latecomer's tools, so it waits for most of what its own limit allows.
	// That is 30 s or more, but was 10 s in Codex before the modern era.
	onlyListWait   = 25 * time.Second
	olderCodexWait = 8 * time.Second
)

var errLate = errors.New("its tools came after the first list, and this agent may not list again; restart it if it lacks them")

// listsOnce reports whether the agent was seen to ignore the notice of a changed list.
func (c *client) listsOnce() bool {
	return c.agent == "codex" || c.agent == "copilot" || c.agent == "qwen"
}

// patience is how long the first list waits if this client is the first.
func (c *client) patience() time.Duration {
	switch {
	case !c.listsOnce():
		return listWait
	case c.agent == "codex" && !c.isStateless:
		return olderCodexWait
	}
	return onlyListWait
}

func (m *Mux) isListed() bool {
	select {
	case <-m.listed:
		return true
	default:
		return false
	}
}

// postpone handles the request again when the servers are listed, or after the limit.
func (c *client) postpone(r request, limit time.Duration, mayWaitAgain bool) {
	r.message = bytes.Clone(r.message)
	r.id, r.params = rpc.Get(r.message, "id"), rpc.Get(r.message, "params")
	key := rpc.Key(r.id)
	c.mux.mu.Lock()
	c.waiting[key] = true
	c.mux.mu.Unlock()
	go func() {
		select {
		case <-c.mux.listed:
		case <-time.After(limit):
		}
		if c.stopsWaitingFor(key) {
			c.handle(r, mayWaitAgain)
		}
	}()
}

// stopsWaitingFor reports whether the client still wants the answer to a request that has waited.
func (c *client) stopsWaitingFor(key string) bool {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	defer delete(c.waiting, key)
	return c.waiting[key]
}

// checkListed ends the first wait for lists if no server is still expected to give some. It needs the lock.
func (m *Mux) checkListed() {
	for _, s := range m.servers {
		if s.isAwaited() {
			return
		}
	}
	if m.greeter != nil {
		m.listedOnce()
	}
}

func (s *server) isAwaited() bool {
	return s.lists == nil && s.process != nil && s.failures == 0 && !s.stalls
}

// stopWaiting ends the first wait for lists at its limit.
func (m *Mux) stopWaiting() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.servers {
		if s.isAwaited() && !m.isListed() {
			s.noteStall()
		}
	}
	m.listedOnce()
}

// noteStall spares later gateways the wait for a server that has no lists. It needs the lock.
func (s *server) noteStall() {
	if s.lists != nil || s.stalls || s.mux.closed || s.mux.options.NoteStall == nil {
		return
	}
	s.stalls = true
	s.mux.running.Go(func() {
		if err := s.mux.options.NoteStall(s.entry); err != nil {
			s.warn(fmt.Errorf("the next launch will wait for it again: %w", err))
		}
	})
}
