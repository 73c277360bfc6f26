package mux

import (
	"bytes"
	"context"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/rpc"
	"toolctl/plugins"
	"toolctl/registry"
)

// lane takes one client's tool calls through one server's filters and approval, so that a question
// can reach no other client. Results do not come back through it.
type lane struct {
	client *client
	server *server
	guard  plugins.Conn
}

// laneTo returns nil for a server that needs none. It needs the lock.
func (c *client) laneTo(s *server) *lane {
	if l := c.lanes[s]; l != nil || !s.entry.FiltersTools() && s.entry.Approval != registry.ApprovalAsk && !c.mux.options.Search {
		return l
	}
	l, rules := &lane{client: c, server: s}, *s.entry
	rules.StartupTimeout, rules.CallTimeout = 0, 0
	approvals := c.mux.options.Approvals(s.entry)
	if needed := approvals.Needed; c.mux.options.Search && rules.Approval != registry.ApprovalAsk {
		rules.Approval = registry.ApprovalAsk
		approvals.Needed = func(tool string) bool { return !s.marksReadOnly(tool) && needed(tool) }
	}
	driver := gateway.Enforce(&laneEnd{mux: c.mux}, &rules, approvals)
	l.guard, _ = driver.Open(context.Background(), plugins.Target{}, l.receive) // A laneEnd always opens.
	l.send(rpc.Request([]byte("0"), "initialize", rpc.Object("capabilities", c.capabilities)))
	c.lanes[s] = l
	return l
}

func (l *lane) send(message []byte) {
	_ = l.guard.Send(context.Background(), message) // A laneEnd takes everything.
}

// close fails the calls that still wait for approval.
func (l *lane) close(reason error) {
	_ = l.guard.Close() // A laneEnd always closes.
	for _, c := range l.client.mux.callsThat(func(c *call) bool { return c.client == l.client && c.server == l.server && c.process == nil }) {
		c.fail(reason)
	}
}

// receive gets what the guard itself says: refusals, questions and their withdrawal.
func (l *lane) receive(event plugins.Event) {
	c, message := l.client, event.Data
	if event.Kind == plugins.Stderr {
		c.mux.options.Log(c.mux.options.Redact(string(message)))
	}
	if event.Kind != plugins.Message {
		return
	}
	envelope := rpc.Peek(message)
	if envelope.IsResponse() {
		if refused := c.mux.callOf(envelope.ID); refused != nil {
			refused.conclude(rpc.Patch(nil, message, rpc.Swap(envelope.ID, refused.id)), activity.Refused)
		}
		return
	}
	c.mux.mu.Lock()
	if envelope.IsRequest() {
		c.questions[rpc.Key(envelope.ID)] = &question{lane: l, id: bytes.Clone(envelope.ID)}
	} else {
		delete(c.questions, rpc.Key(rpc.CancelledID(message)))
	}
	c.mux.mu.Unlock()
	c.emit(message)
}

// laneEnd is what the guard takes for the server. It submits the calls that were let through.
type laneEnd struct {
	mux  *Mux
	sink plugins.Sink
}

func (e *laneEnd) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	e.sink = sink
	return e, nil
}

func (e *laneEnd) Send(_ context.Context, message []byte) error {
	if envelope := rpc.Peek(message); envelope.IsRequest() && envelope.Calls("tools/call") {
		if c := e.mux.callOf(envelope.ID); c != nil {
			c.submit(message) // Each call is a copy of its own, which nobody else goes on to use.
		}
	}
	return nil
}

func (e *laneEnd) Close() error {
	e.sink(plugins.Event{Kind: plugins.Closed})
	return nil
}
