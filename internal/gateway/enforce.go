package gateway

import (
	"context"
	"sync"
	"time"

	"toolctl/plugins"
	"toolctl/registry"
)

// Approvals connects an entry with approval = "ask" to the registry. Its functions must be safe for concurrent use.
type Approvals struct {
	// Needed reports whether a call to the tool needs the user's consent now.
	Needed func(tool string) bool
	// Remember stores an answer of Allow always.
	Remember func(ctx context.Context, tool string) error
	// Command returns the command line that approves the tool.
	Command func(tool string) string
}

// Enforce wraps a driver so that its connections keep to the entry's tool filters, approval and timeouts.
// An entry with none of them gets the driver itself. Each connection serves one client.
func Enforce(driver plugins.Driver, entry *registry.Entry, approvals Approvals) plugins.Driver {
	// The clocks are inside, so that they start only once a call is approved.
	if entry.StartupTimeout > 0 || entry.CallTimeout > 0 {
		driver = wrapper{driver, func(l *link) layer {
			return newTimekeeper(l, time.Duration(entry.StartupTimeout), time.Duration(entry.CallTimeout))
		}}
	}
	if entry.FiltersTools() || entry.Approval == registry.ApprovalAsk {
		driver = wrapper{driver, func(l *link) layer { return newGuard(l, entry, approvals) }}
	}
	return driver
}

// layer stands between a client and a connection, and sees the traffic of both.
type layer interface {
	plugins.Conn
	receive(plugins.Event)
}

type wrapper struct {
	inner    plugins.Driver
	newLayer func(*link) layer
}

func (w wrapper) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	link := &link{sink: sink}
	layer := w.newLayer(link)
	var err error
	if link.server, err = w.inner.Open(ctx, target, layer.receive); err != nil {
		return nil, err
	}
	return layer, nil
}

// link is a layer's two neighbours. It keeps the sink's contract although the layer adds events of its own.
type link struct {
	server plugins.Conn
	sink   plugins.Sink

	// A log that is slow to drain must not hold messages up, so each kind of event has its own turn.
	turns  [plugins.Closed + 1]sync.Mutex
	ending sync.RWMutex
	closed bool
}

func (l *link) Close() error { return l.server.Close() }

func (l *link) emit(event plugins.Event) {
	if event.Kind == plugins.Closed {
		l.ending.Lock()
		l.closed = true
		l.ending.Unlock()
		l.sink(event)
		return
	}
	l.ending.RLock()
	defer l.ending.RUnlock()
	if !l.closed {
		turn := &l.turns[uint(event.Kind)%uint(len(l.turns))]
		turn.Lock()
		defer turn.Unlock()
		l.sink(event)
	}
}

func (l *link) toClient(message []byte) {
	if message != nil {
		l.emit(plugins.Event{Kind: plugins.Message, Data: message})
	}
}
