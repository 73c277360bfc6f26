package mux

import (
	"bytes"
	"errors"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/registry"
)

// call is one request on its way to a server. The lock guards server, sentAs, process, sent and done.
type call struct {
	mux *Mux
	// client is nil in a request of the gateway's own, whose outcome goes to answer.
	client *client
	answer chan answer
	// id and token are the client's. The server knows both as sentAs.
	id, token, sentAs []byte
	route
	isTool bool
	start  time.Time
	// subscribes is the URI of a resources/subscribe.
	subscribes string
	// asksForTask marks a tool call that may make a task. task is the one that the request is about, by its method.
	asksForTask bool
	task        *task
	method      string
	// ownsRequest says that nothing else refers to the request's bytes, so they can be reused once sent.
	ownsRequest bool

	process    *process
	sent, done bool
	// endsAt is where the request ends among the bytes written to the process.
	endsAt int64
}

type answer struct {
	response []byte
	err      error
}

func (m *Mux) callsThat(fits func(*call) bool) (calls []*call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.calls {
		if fits(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

func (m *Mux) callOf(sentAs []byte) *call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls[rpc.Key(sentAs)]
}

// submit hands the request, which it keeps, to the server, and starts that if need be. It never waits for the server.
func (c *call) submit(request []byte) {
	if c.standsFor != "" {
		if request = c.translate(request); request == nil {
			return
		}
	}
	if c.server.entry.Kind == registry.LSP {
		request = rpc.Set(request, c.client.info(), "params", "_meta", mcp.KeyClientInfo)
	}
	m, item := c.mux, parcel{request, c}
	m.mu.Lock()
	err := c.server.unavailable()
	if err == nil && c.task != nil && c.task.process != c.server.process {
		err = errTaskLost
	}
	if err == nil && !c.done {
		p := c.server.processFor(c.client)
		c.process, p.wanted = p, true
		if p.cannotBlock(len(request)) {
			p.noteSent(item)
			m.mu.Unlock()
			p.write(item)
			return
		}
		if !p.post(item) {
			err = errBackedUp
		}
	}
	m.mu.Unlock()
	if err != nil {
		c.fail(err)
	}
}

// settle forgets the call, and reports whether it was still open. Whoever gets true answers it.
func (c *call) settle() bool {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	if c.done {
		return false
	}
	c.done = true
	delete(c.mux.calls, string(c.sentAs))
	if c.client != nil {
		delete(c.client.calls, rpc.Key(c.id))
	}
	return true
}

// conclude gives the client the response, unless it has had one. A cancelled call has none.
func (c *call) conclude(response []byte, outcome string) {
	if !c.settle() {
		return
	}
	// Only the LSP tools know which language servers a call has reached.
	if c.isTool && (c.server.entry.Kind != registry.LSP || !c.sent) {
		c.mux.options.Recorder.Call(activity.Call{
			Agent: c.client.agent, Server: c.server.entry.Name, Tool: c.name, Kind: c.server.entry.Kind,
			Start: c.start, Duration: time.Since(c.start), Outcome: outcome,
		})
	}
	if response != nil {
		c.client.emit(response)
	}
}

func (c *call) fail(err error) {
	if c.client == nil {
		if c.settle() {
			c.answer <- answer{err: err}
		}
		return
	}
	c.abandon("")
	outcome := activity.Failed
	if errors.Is(err, errStopped) {
		outcome = activity.Refused
	}
	c.conclude(rpc.ErrorResponse(c.id, rpc.CodeInternalError, c.mux.explain(c.server.entry.Name, err)), outcome)
}

// abandon notes that the server may go on with a call that nobody waits for, and with a reason tells it to stop.
func (c *call) abandon(reason string) {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	if c.sent && !c.done {
		c.process.audience.abandoned(c.client)
		if reason != "" {
			c.process.post(parcel{message: rpc.Cancellation(c.sentAs, reason)})
		}
	}
}

func (c *call) cancel(reason string) {
	c.mux.mu.Lock()
	l := c.client.lanes[c.server]
	c.mux.mu.Unlock()
	c.abandon(reason)
	c.conclude(nil, activity.Cancelled)
	if l != nil {
		l.send(rpc.Cancellation(c.sentAs, reason))
	}
}

// answered takes the server's response, and the id within it.
func (c *call) answered(p *process, response, id []byte) {
	if c.client == nil {
		if c.settle() {
			c.answer <- answer{response: bytes.Clone(response)}
		}
		return
	}
	outcome, result := activity.OK, rpc.Get(response, "result")
	switch {
	case result == nil && !rpc.IsObject(rpc.Get(response, "error")), result != nil && !rpc.IsObject(result):
		c.fail(errMalformed)
		return
	case result == nil:
		outcome = activity.Failed
	case c.isTool && string(rpc.Get(result, "isError")) == "true":
		outcome = activity.ToolError
	}
	c.learn(p, result)
	if c.standsFor != "" {
		shown := asToolResult(response)
		c.conclude(rpc.Response(c.id, shown), outcome)
		return
	}
	if c.asksForTask || c.task != nil {
		response = c.followTask(p, response)
		id = rpc.Peek(response).ID
	}
	shown := rpc.Patch(rpc.Spare(response), response, rpc.Swap(id, c.id))
	c.conclude(shown, outcome)
	rpc.Recycle(shown)
}

// learn notes what later messages are routed by.
func (c *call) learn(p *process, result []byte) {
	uris := urisIn(result)
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	p.failures, p.read = 0, max(p.read, c.endsAt)
	if len(uris) > 0 && rpc.IsObject(rpc.Get(p.greeting, "capabilities", "resources")) {
		for _, uri := range uris {
			c.mux.mentions.add(uri, p.entry.Name)
		}
	}
	if c.subscribes != "" && result != nil {
		c.client.subscriptions[c.subscribes] = p.entry.Name
	}
}
