package mux

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/plugins"
	"toolctl/registry"
)

const (
	// maxQueued and maxQueuedBytes bound what waits for one server to read it.
	maxQueued      = 4096
	maxQueuedBytes = 2 * plugins.MaxMessageSize
	// pipeRoom fits in a pipe on every system.
	pipeRoom = 4000
	// dyingWait lets a server that no longer reads exit, since its exit code says more than a broken pipe.
	dyingWait = 2 * time.Second
)

// process is one connection to a server. The lock guards its fields, unless they say otherwise.
type process struct {
	*server
	// ctx ends with the process, and its cause says why.
	ctx   context.Context
	end   context.CancelCauseFunc
	since time.Time
	// version, clientInfo and capabilities go into the handshake.
	version                  string
	clientInfo, capabilities []byte
	// conn and greeting do not change once ready is set.
	conn     plugins.Conn
	greeting []byte
	ready    bool
	// wanted is false while the process is there only to be listed.
	wanted bool
	// stale asks for the lists to be read again.
	stale chan struct{}
	level string

	outbox  []parcel
	queued  int
	sending bool
	// written counts the bytes sent, and read those that the server has shown to have read, by answering.
	written, read int64

	audience audience
	// tasks is keyed by the server's ids. taskPrefix does not change.
	tasks      map[string]*task
	taskPrefix string
}

// parcel is a message for the server. Call is nil unless it is a request.
type parcel struct {
	message []byte
	call    *call
}

func newProcess(s *server, c *client) *process {
	p := &process{server: s, since: time.Now(), stale: make(chan struct{}, 1), version: mcp.LastLegacy, capabilities: []byte(emptyObject), clientInfo: s.mux.identity()}
	p.tasks, p.taskPrefix = map[string]*task{}, string(s.mux.newID())+"-"
	p.ctx, p.end = context.WithCancelCause(context.Background())
	if c != nil {
		p.version, p.capabilities = c.version, c.capabilities
		p.audience.add(c)
		if s.entry.Kind == registry.LSP {
			p.clientInfo = c.info()
		}
	}
	return p
}

// run is the whole life of the process.
func (p *process) run() {
	limit := p.entry.StartupLimit()
	clock := time.AfterFunc(limit, func() {
		p.failed(fmt.Errorf("did not answer within its startup_timeout of %v; if it needs longer, raise startup_timeout with toolctl edit", limit))
	})
	defer clock.Stop()
	driver, target, release, err := p.mux.options.Reach(p.ctx, p.entry)
	if err == nil && p.ctx.Err() != nil {
		release()
		err = p.ctx.Err()
	}
	if err == nil {
		defer release()
		// The clocks are the connection's, while filters and approvals are each client's.
		driver = gateway.Enforce(mcp.Bridge(driver), &registry.Entry{CallTimeout: p.entry.CallTimeout}, gateway.Approvals{})
		p.conn, err = driver.Open(p.ctx, target, p.receive)
	}
	if err == nil {
		defer p.conn.Close()
		context.AfterFunc(p.ctx, func() { _ = p.conn.Close() }) // This also ends a blocked handshake.
		if err = p.greet(); err == nil {
			clock.Stop()
			err = p.keepListed()
		}
	}
	p.failed(err)
	for _, c := range p.mux.callsThat(func(c *call) bool { return c.process == p }) {
		c.fail(context.Cause(p.ctx))
	}
}

// failed does nothing if the process has ended already.
func (p *process) failed(err error) {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	if p.process == p {
		p.fail(err)
	}
}

func (p *process) greet() error {
	greeting, err := p.ask(p.ctx, "initialize", mcp.Handshake(p.version, p.capabilities, p.clientInfo))
	if err != nil {
		return err
	}
	p.write(parcel{message: rpc.Request(nil, "notifications/initialized", nil)})
	if p.mirrorsArguments() {
		_, _ = p.readList(p.ctx, tools) // If it fails, the server's answer to the call says more.
	}
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	if p.process != p {
		return context.Cause(p.ctx)
	}
	waiting := p.outbox
	p.greeting, p.ready, p.outbox = greeting, true, nil
	p.report(activity.Running, "")
	p.setLevel()
	for uri := range p.subscriptions() {
		p.tell("resources/subscribe", rpc.Object("uri", rpc.Quote(uri)))
	}
	p.outbox = append(p.outbox, waiting...)
	p.wake()
	return nil
}

// mirrorsArguments reports whether a tool wants arguments repeated in HTTP headers. The driver learns which
// from a list that crosses it, so one has to come before the first call.
func (p *process) mirrorsArguments() bool {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	return p.lists != nil && slices.ContainsFunc(p.lists.Tools, func(tool json.RawMessage) bool { return bytes.Contains(tool, []byte("x-mcp-header")) })
}

// refusal is a server's error response to a request of the gateway's own.
// Its message is redacted already, since half a secret would not be recognised.
type refusal struct{ method, message string }

func (r *refusal) Error() string { return fmt.Sprintf("it refused %s: %.300q", r.method, r.message) }

// ask sends a request of the gateway's own, and returns the result.
func (p *process) ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	c := &call{mux: p.mux, route: route{server: p.server}, process: p, sentAs: p.mux.newID(), answer: make(chan answer, 1)}
	request := parcel{rpc.Request(c.sentAs, method, params), c}
	p.mux.mu.Lock()
	p.mux.calls[string(c.sentAs)] = c
	if p.ready {
		p.post(request)
	} else {
		p.mux.running.Go(func() { p.write(request) })
	}
	p.mux.mu.Unlock()
	select {
	case <-ctx.Done():
		c.settle()
		return nil, context.Cause(ctx)
	case a := <-c.answer:
		if result := rpc.Get(a.response, "result"); a.err != nil || rpc.IsObject(result) {
			return result, a.err
		}
		return nil, &refusal{method, p.mux.options.Redact(rpc.String(a.response, "error", "message"))}
	}
}

// tell sends a request whose answer does not matter. It needs the lock.
func (p *process) tell(method string, params []byte) {
	p.post(parcel{message: rpc.Request(p.mux.newID(), method, params)})
}

// setLevel asks for the most detailed log that any client wants. It needs the lock.
func (p *process) setLevel() {
	level := ""
	for c := range p.mux.clients {
		if c.level != "" && (level == "" || mcp.Severity(c.level) < mcp.Severity(level)) {
			level = c.level
		}
	}
	if level != "" && level != p.level && rpc.Get(p.greeting, "capabilities", "logging") != nil {
		p.level = level
		p.tell("logging/setLevel", rpc.Object("level", rpc.Quote(level)))
	}
}

var errBackedUp = errors.New("too many messages are waiting for it to read them; wait for its answers, or restart it")

// post queues a message, which it keeps, and reports whether there was room. It needs the lock.
func (p *process) post(item parcel) bool {
	if len(p.outbox) >= maxQueued || p.queued >= maxQueuedBytes {
		return false
	}
	p.outbox, p.queued = append(p.outbox, item), p.queued+len(item.message)
	p.wake()
	return true
}

// send is post for those who do not hold the lock.
func (p *process) send(message []byte) {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	p.post(parcel{message: message})
}

func (p *process) wake() {
	if p.ready && !p.sending && len(p.outbox) > 0 {
		p.sending = true
		go p.drain()
	}
}

// cannotBlock reports whether the caller's own goroutine may write, which saves a hop. It needs the lock.
func (p *process) cannotBlock(size int) bool {
	return p.ready && !p.sending && p.written-p.read+int64(size) <= pipeRoom && p.entry.Command != "" && p.entry.Driver() == registry.TransportStdio
}

func (p *process) noteSent(item parcel) {
	p.written += int64(len(item.message)) + 1
	if item.call != nil {
		item.call.sent, item.call.endsAt = true, p.written
	}
}

func (p *process) drain() {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	for len(p.outbox) > 0 && p.ctx.Err() == nil {
		item := p.outbox[0]
		p.outbox[0], p.outbox, p.queued = parcel{}, p.outbox[1:], p.queued-len(item.message)
		if item.call == nil || !item.call.done {
			p.noteSent(item)
			p.mux.mu.Unlock()
			p.write(item)
			p.mux.mu.Lock()
		}
	}
	p.sending = false
}

func (p *process) write(item parcel) {
	// Closing the connection ends a blocked send.
	err := p.conn.Send(context.Background(), item.message)
	if item.call != nil && item.call.ownsRequest {
		rpc.Recycle(item.message)
	}
	switch _, isExplained := errors.AsType[*plugins.Fault](err); {
	case err == nil:
	case !isExplained:
		time.AfterFunc(dyingWait, func() { p.failed(fmt.Errorf("it no longer reads its input: %w", err)) })
	case item.call != nil:
		item.call.fail(err)
	}
}
