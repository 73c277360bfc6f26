package mux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const (
	emptyObject = `{}`
	// offered does not depend on the servers, since those may change while a client is connected.
	offered = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
		`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`
)

var errClientGone = errors.New("the agent has disconnected")

// client is one connection to the gateway.
type client struct {
	mux *Mux
	// emitting keeps the sink's events apart, and guards isClosed.
	emitting sync.Mutex
	sink     plugins.Sink
	isClosed bool
	closing  sync.Once

	// The lock guards the rest. What describes the client is fixed by its first request that is no probe.
	agent, version       string
	capabilities         []byte
	isMet, isInitialized bool
	level                string
	// isStateless marks a client of the modern era, which may come back on a new connection.
	isStateless bool
	// early has the servers' requests that wait for the end of the handshake.
	early [][]byte
	// calls and questions are keyed by the ids that the client knows.
	calls     map[string]*call
	questions map[string]*question
	// waiting has the ids of the requests that wait for the first lists.
	waiting map[string]bool
	lanes   map[*server]*lane
	// used has the latest process of each server that the client has called.
	used map[string]*process
	// subscriptions has the server's name for each URI.
	subscriptions map[string]string
	// tasks is keyed by the ids that the client knows.
	tasks map[string]*task
	// seen has the digest of each list as the client last heard of it.
	seen map[kind]uint64
}

func newClient(m *Mux, sink plugins.Sink) *client {
	return &client{
		mux: m, sink: sink, calls: map[string]*call{}, questions: map[string]*question{}, waiting: map[string]bool{},
		lanes: map[*server]*lane{}, subscriptions: map[string]string{}, seen: map[kind]uint64{}, used: map[string]*process{},
		tasks: map[string]*task{},
	}
}

func (c *client) emit(message []byte) {
	c.emitting.Lock()
	defer c.emitting.Unlock()
	if !c.isClosed {
		c.sink(plugins.Event{Kind: plugins.Message, Data: message})
	}
}

func (c *client) refuse(id []byte, code int, reason string) {
	c.emit(rpc.ErrorResponse(id, code, "toolctl: "+reason))
}

// Send answers the members of a batch one by one.
func (c *client) Send(_ context.Context, batch []byte) error {
	if bytes.IndexByte(batch, '\r') >= 0 {
		// To JSON this is white space, but some servers would start a new message at it, past their filters.
		batch = bytes.ReplaceAll(batch, []byte("\r"), []byte(" "))
	}
	for message := range rpc.Messages(batch) {
		fields, isClear := rpc.Fields(message, "id", "method", "params")
		method, isText := rpc.Text(fields[1])
		switch r := (request{message: message, id: fields[0], method: method, params: fields[2]}); {
		case r.id != nil && fields[1] == nil:
			c.hear(message, r.id, isClear && rpc.Valid(message))
		case !isClear || !isText || !rpc.Valid(message):
			c.refuse(rpc.Peek(message).ID, rpc.CodeInvalidRequest, "the message is not valid JSON-RPC; send id, method and params once each, in valid JSON")
		case r.id == nil:
			c.notified(r)
		default:
			c.handle(r, true)
		}
	}
	return nil
}

// meet takes note of the client, and has the servers listed that the cache does not know. It needs the lock.
func (c *client) meet(handshake []byte) {
	m := c.mux
	c.isMet, c.isStateless = true, rpc.Get(handshake, "_meta", mcp.KeyStateless) != nil
	c.version = mcp.LegacyVersion(rpc.String(handshake, "protocolVersion"))
	// A server can neither give the client a task, nor answer with one unasked.
	c.capabilities = mcp.WithoutTasks(rpc.Get(handshake, "capabilities"))
	c.agent = cmp.Or(m.options.Agent, activity.AgentID(fmt.Sprintf("%.64s", rpc.String(handshake, "clientInfo", "name"))), "unknown")
	m.options.Recorder.Client(c.agent)
	if m.greeter == nil {
		time.AfterFunc(c.patience(), m.stopWaiting)
	}
	m.greeter = c
	for _, s := range m.servers {
		if s.lists == nil {
			s.startIfNeeded()
		}
	}
	m.checkListed()
}

func (m *Mux) identity() []byte {
	return fmt.Appendf(nil, `{"name":"toolctl","version":%s}`, rpc.Quote(m.options.Version))
}

// info names the agent to the LSP tools, for their record.
func (c *client) info() []byte {
	return fmt.Appendf(nil, `{"name":%s,"version":"unknown"}`, rpc.Quote(c.agent))
}

func (c *client) welcome(id []byte) {
	c.mux.mu.Lock()
	t := c.mux.current()
	for k, digest := range t.digests {
		c.seen[kind(k)] = digest
	}
	c.mux.mu.Unlock()
	result := fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":%s,"serverInfo":%s}`, c.version, offered, c.mux.identity())
	if c.version == mcp.LastLegacy && !c.mux.options.Search {
		result = rpc.Set(result, []byte(offeredTasks), "capabilities", "tasks")
	}
	if t.instructions != "" {
		result = rpc.With(result, "instructions", rpc.Quote(t.instructions))
	}
	c.emit(rpc.Response(id, result))
}

func (c *client) notified(r request) {
	var afterwards func()
	c.mux.mu.Lock()
	switch r.method {
	case "notifications/initialized":
		early := c.early
		c.isInitialized, c.early = true, nil
		afterwards = func() {
			for _, message := range early {
				c.emit(message)
			}
		}
	case "notifications/cancelled":
		key := rpc.Key(rpc.CancelledID(r.message))
		delete(c.waiting, key)
		if open := c.calls[key]; open != nil {
			afterwards = func() { open.cancel(cmp.Or(rpc.String(r.params, "reason"), "the agent cancelled the request")) }
		}
	case "notifications/progress":
		token := rpc.Get(r.params, "progressToken")
		if q := c.questions[rpc.Key(token)]; q != nil && q.token != nil {
			q.process.post(parcel{message: rpc.Patch(nil, r.message, rpc.Swap(token, q.token))})
		}
	case "notifications/roots/list_changed":
		for _, s := range c.mux.servers {
			if p := s.process; p != nil && p.audience.first == c && !p.audience.isShared {
				p.post(parcel{message: bytes.Clone(r.message)})
			}
		}
	}
	c.mux.mu.Unlock()
	if afterwards != nil {
		afterwards()
	}
}

// Close withdraws whatever the client has open. The servers go on running for the others.
func (c *client) Close() error {
	c.closing.Do(func() {
		c.mux.mu.Lock()
		delete(c.mux.clients, c)
		clear(c.waiting)
		calls, questions := slices.Collect(maps.Values(c.calls)), slices.Collect(maps.Values(c.questions))
		lanes := slices.Collect(maps.Values(c.lanes))
		clear(c.questions)
		clear(c.lanes)
		for _, t := range c.tasks {
			t.forget()
		}
		for uri := range c.subscriptions {
			c.unsubscribe(uri)
		}
		c.mux.mu.Unlock()
		for _, open := range calls {
			open.cancel(errClientGone.Error())
		}
		for _, l := range lanes {
			l.close(errClientGone)
		}
		for _, q := range questions {
			if q.process != nil {
				q.reply(rpc.ErrorResponse(q.id, rpc.CodeInternalError, "toolctl: "+errClientGone.Error()))
			}
		}
		c.emitting.Lock()
		defer c.emitting.Unlock()
		c.isClosed = true
		c.sink(plugins.Event{Kind: plugins.Closed})
	})
	return nil
}

// unsubscribe tells the server once no other client follows the resource. It needs the lock.
func (c *client) unsubscribe(uri string) {
	s := c.mux.servers[c.subscriptions[uri]]
	delete(c.subscriptions, uri)
	if s != nil && s.process != nil && !s.subscriptions()[uri] {
		s.process.tell("resources/unsubscribe", rpc.Object("uri", rpc.Quote(uri)))
	}
}
