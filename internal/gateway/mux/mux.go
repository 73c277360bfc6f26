// Package mux owns the gateway's core: it shows many servers as one to any number of clients.
// Messages stay the bytes that were sent, but for ids, progress tokens and names.
//
// One lock guards all state. It is never held while a client or a server is written to.
package mux

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
	"toolctl/registry"
)

// Recorder is told what the gateway does. Its methods must not block.
type Recorder interface {
	Call(activity.Call)
	Log(server string, line []byte)
	State(server, state, detail string)
	Client(agent string)
}

// Options ties a Mux to the registry and the user's files. Its functions must be safe for concurrent use.
type Options struct {
	Version string
	// Agent names every client in the record. If it is empty, each client's own name does.
	Agent string
	// ResourceTools adds tools that list and read each server's resources and prompts.
	ResourceTools bool
	// Search says that clients reach all tools through one, which cannot be a task and which an agent's own prompt
	// cannot judge. So every tool that is not marked read-only goes to Approvals, whatever its entry's approval is.
	Search bool
	// Reach readies an entry for one start. The Mux calls release when that connection has ended.
	Reach     func(context.Context, *registry.Entry) (driver plugins.Driver, target plugins.Target, release func(), err error)
	Approvals func(*registry.Entry) gateway.Approvals
	// Load returns nil if no lists are kept for the entry.
	Load func(*registry.Entry) *toolcache.Lists
	Save func(*registry.Entry, *toolcache.Lists) error
	// Stalls reports whether the entry's server kept an earlier gateway waiting, and has not been listed since.
	// NoteStall makes that so, until the next Save. Both may be nil.
	Stalls    func(*registry.Entry) bool
	NoteStall func(*registry.Entry) error
	// Started, unless nil, is called whenever a new process has been listed.
	Started  func()
	Recorder Recorder
	// Log gets warnings and the servers' stderr, redacted. It must not block.
	Log    func(line string)
	Redact func(string) string
}

// Mux is a driver whose every connection is one client of the legacy era. All of them share one set of servers.
type Mux struct {
	options Options
	// running counts the servers' connections and what works on them.
	running sync.WaitGroup
	lastID  atomic.Int64
	seed    maphash.Seed

	mu      sync.Mutex
	closed  bool
	servers map[string]*server
	clients map[*client]bool
	// greeter is the latest client to shake hands. A server that starts unasked gets its capabilities.
	greeter *client
	// stopped has the names of the servers that the user has stopped.
	stopped map[string]bool
	// exits is closed, for each name, when its latest process is gone.
	exits map[string]chan struct{}
	// calls has the open requests to servers, by the ids that those know.
	calls map[string]*call
	// table is nil while it is out of date.
	table *table
	// claims keeps each name that was ever shown for what it first meant.
	claims   map[claim]origin
	mentions mentions
	notice   *time.Timer
	// listed is closed once every server has been listed or has failed, or the wait for them is over.
	// listedOnce closes it, and needs the lock.
	listed     chan struct{}
	listedOnce func()
}

// New returns a gateway with no servers. Update gives it some, and Close ends them.
func New(options Options) *Mux {
	m := &Mux{
		options: options, servers: map[string]*server{}, clients: map[*client]bool{}, stopped: map[string]bool{},
		calls: map[string]*call{}, exits: map[string]chan struct{}{}, claims: map[claim]origin{}, listed: make(chan struct{}), seed: maphash.MakeSeed(),
	}
	if options.Started == nil {
		m.options.Started = func() {}
	}
	m.listedOnce = sync.OnceFunc(func() {
		close(m.listed)
		m.announceSoon()
	})
	return m
}

// Open connects one client, and ignores the target. The sink may be called during Send, and must not call Send itself.
func (m *Mux) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, plugins.AsFault(errClosed, plugins.CauseDriver)
	}
	c := newClient(m, sink)
	m.clients[c] = true
	return c, nil
}

var errClosed = errors.New("the gateway is shutting down")

// Update makes these the servers, and restarts those whose definition has changed.
// An entry of the kind LSP stands for the LSP tools, whose names get no prefix, and which record their own calls.
// It must not be called twice at once.
func (m *Mux) Update(entries []*registry.Entry) {
	next := map[string]*server{}
	for _, entry := range entries {
		m.mu.Lock()
		s := m.servers[entry.Name]
		m.mu.Unlock()
		if s == nil || !sameDefinition(s.entry, entry) {
			s = newServer(m, entry)
		}
		next[entry.Name] = s
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	old := m.servers
	m.servers = next
	for name, s := range old {
		if next[name] != s {
			s.retire(next[name] != nil)
		}
	}
	for name, s := range next {
		if old[name] != s {
			s.report(s.restingState(), "")
			s.startIfNeeded()
		}
	}
	m.changed()
}

// sameDefinition overlooks what a running server does not depend on. Approvals are looked up at each call.
func sameDefinition(a, b *registry.Entry) bool {
	x, y := *a, *b
	x.ApprovedTools, x.Description, x.Agents, x.Enabled = y.ApprovedTools, y.Description, y.Agents, y.Enabled
	return x.Equal(&y) && a.File == b.File
}

// Obey stops a server and hides its tools, or starts it. It reports whether the server is one of its own.
func (m *Mux) Obey(order activity.Order) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.servers[order.Server]
	if s == nil || m.closed {
		return s != nil
	}
	m.stopped[order.Server] = !order.Start
	if order.Start {
		s.failures, s.retryAt = 0, time.Time{}
		s.start(m.greeter).wanted = true
	} else {
		s.halt(s.stoppedError())
		s.report(activity.Stopped, "")
	}
	m.changed()
	return true
}

// Close ends every client and server, and returns when the servers' processes are gone.
func (m *Mux) Close() {
	m.mu.Lock()
	m.closed = true
	m.listedOnce()
	for _, s := range m.servers {
		s.halt(errClosed)
	}
	m.mu.Unlock()
	m.running.Wait()
	for _, c := range m.clientsThat(func(*client) bool { return true }) {
		_ = c.Close() // It cannot fail.
	}
}

func (m *Mux) clientsThat(fits func(*client) bool) (clients []*client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for c := range m.clients {
		if fits(c) {
			clients = append(clients, c)
		}
	}
	return clients
}

// newID returns a small integer, since some servers lose large ones.
func (m *Mux) newID() []byte { return strconv.AppendInt(nil, m.lastID.Add(1), 10) }

func (m *Mux) explain(server string, err error) string {
	return m.options.Redact(fmt.Sprintf("toolctl: server %q: %v", server, err))
}
