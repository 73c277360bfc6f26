package gateway

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// CauseTimeout means that a request outlasted the entry's startup_timeout or call_timeout.
const CauseTimeout plugins.Cause = "timeout"

// timekeeper is the layer that fails requests which take too long. A limit of zero is no limit.
type timekeeper struct {
	*link
	startup, call time.Duration

	mu sync.Mutex
	// started is set once the server has answered anything.
	started bool
	// clocks has every open request, so a response that has none is late.
	clocks map[string]*clock
	// paused holds, for each question of the server to the user, the clocks that wait for the answer.
	paused map[string][]*clock
}

type clock struct {
	// timer is nil if the request has no limit.
	timer    *time.Timer
	deadline time.Time
	pauses   int
	left     time.Duration
}

func newTimekeeper(l *link, startup, call time.Duration) *timekeeper {
	return &timekeeper{link: l, startup: startup, call: call, clocks: map[string]*clock{}, paused: map[string][]*clock{}}
}

func (t *timekeeper) Send(ctx context.Context, batch []byte) error {
	sendCtx := ctx
	var ids [][]byte
	for message := range rpc.Messages(batch) {
		switch envelope := rpc.Peek(message); {
		case envelope.IsRequest():
			sendCtx, ids = t.start(ctx, envelope), append(ids, envelope.ID)
		case envelope.IsResponse():
			t.resume(envelope.ID)
		case envelope.Calls("notifications/cancelled"):
			t.stop(rpc.CancelledID(message))
		}
	}
	err := t.server.Send(sendCtx, batch)
	if err == nil || sendCtx.Err() != nil && ctx.Err() == nil {
		return nil // The clocks answer for a send that timed out.
	}
	for _, id := range ids {
		t.stop(id)
	}
	return err
}

func (t *timekeeper) limitOf(request rpc.Envelope) (limit time.Duration, setting string) {
	switch {
	case request.Calls("subscriptions/listen"), request.Calls("tasks/result"):
		return 0, "" // These wait by design.
	case request.Calls("initialize"), request.Calls("server/discover"):
		return t.startup, "startup_timeout"
	// A stateless client may begin with any request, which then has to wait for the start.
	case t.started || t.startup == 0:
	case t.call > 0:
		return t.startup + t.call, "startup_timeout plus call_timeout"
	case !mcp.MayNeedInput(request): // The server's own work has no limit.
		return t.startup, "startup_timeout"
	}
	return t.call, "call_timeout"
}

// start returns a context that ends if the request times out, which frees a send to a server that does not read.
func (t *timekeeper) start(ctx context.Context, request rpc.Envelope) context.Context {
	t.mu.Lock()
	defer t.mu.Unlock()
	key, c := rpc.Key(request.ID), new(clock)
	if t.clocks[key] != nil {
		return ctx
	}
	t.clocks[key] = c
	limit, setting := t.limitOf(request)
	if limit == 0 {
		return ctx
	}
	// The protocol forbids cancelling initialize.
	id, cancellable := bytes.Clone(request.ID), !request.Calls("initialize")
	sendCtx, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	if ctx.Done() != nil {
		sendCtx, giveUp = ctx, func() {} // The caller bounds the send itself.
	}
	c.deadline = time.Now().Add(limit)
	c.timer = time.AfterFunc(limit, func() {
		if !t.stop(id) {
			return
		}
		fault := &plugins.Fault{
			Cause:  CauseTimeout,
			Detail: fmt.Sprintf("did not answer within its %s of %v", setting, limit),
			Fix:    "if it needs longer, raise " + setting + " with toolctl edit",
		}
		t.emit(plugins.Event{Kind: plugins.Failed, Data: id, Fault: fault})
		giveUp()
		if cancellable {
			// A server that cannot be told is reported by its Closed event.
			_ = t.server.Send(context.WithoutCancel(ctx), rpc.Cancellation(id, fault.Detail))
		}
	})
	return sendCtx
}

// stop forgets a request, and reports whether it was still open.
func (t *timekeeper) stop(id []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := rpc.Key(id)
	c := t.clocks[key]
	delete(t.clocks, key)
	if c != nil {
		c.discard()
	}
	return c != nil
}

func (c *clock) discard() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

// pause holds every running clock, since a question does not say which call it belongs to.
func (t *timekeeper) pause(question []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := rpc.Key(question)
	for _, c := range t.clocks {
		if c.timer == nil {
			continue
		}
		if c.pauses++; c.pauses == 1 {
			c.timer.Stop()
			c.left = time.Until(c.deadline)
		}
		t.paused[key] = append(t.paused[key], c)
	}
}

func (t *timekeeper) resume(question []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := rpc.Key(question)
	for _, c := range t.paused[key] {
		if c.pauses--; c.pauses == 0 && c.timer != nil {
			c.deadline = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
	}
	delete(t.paused, key)
}

func (t *timekeeper) receive(event plugins.Event) {
	switch event.Kind {
	case plugins.Message:
		t.toClient(rpc.Sift(event.Data, t.fromServer))
		return
	case plugins.Failed:
		t.stop(event.Data)
	case plugins.Closed:
		t.mu.Lock()
		for _, c := range t.clocks {
			c.discard()
		}
		t.mu.Unlock()
	case plugins.Stderr, plugins.Noise:
	}
	t.emit(event)
}

func (t *timekeeper) fromServer(message []byte) []byte {
	switch envelope := rpc.Peek(message); {
	case envelope.IsResponse() && string(envelope.ID) != "null":
		t.mu.Lock()
		t.started = true
		t.mu.Unlock()
		if !t.stop(envelope.ID) {
			return nil
		}
	case envelope.IsRequest() && envelope.Calls("elicitation/create"):
		t.pause(envelope.ID)
	case envelope.Calls("notifications/cancelled"):
		t.resume(rpc.CancelledID(message))
	}
	return message
}
