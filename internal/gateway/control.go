package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const (
	causeStopped plugins.Cause = "stopped"
	// restartWait bounds a restart, for which the agent's messages wait, unless the server may take longer to start.
	restartWait = time.Minute
	replayID    = `"toolctl-replay"`
)

// control is a connection that outlives its server, so that the user can stop and start it under a connected agent.
type control struct {
	relay *relay
	// ctx ends with Close, and done is closed when no order is being obeyed any more.
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	// current is nil while the server is stopped.
	current atomic.Pointer[life]
	// starting is held during a restart.
	starting sync.RWMutex

	mu sync.Mutex
	// setup has the agent's messages that a new server must hear too, in their order.
	setup []step
}

// step is a message whose effect lasts. A later one of the same topic replaces it.
type step struct {
	topic   string
	message []byte
}

// life is one connection to the server.
type life struct {
	plugins.Conn
	hasSpoken atomic.Bool
	// isReplaying diverts the answers to the replay, and isDetached keeps the life's end from being the relay's.
	isReplaying, isDetached atomic.Bool
	replies                 chan []byte
	ended                   *latch
	fault                   *plugins.Fault
}

func newLife() *life { return &life{replies: make(chan []byte, 1), ended: newLatch()} }

func openControl(r *relay) (plugins.Conn, error) {
	c, first := &control{relay: r, done: make(chan struct{})}, newLife()
	c.report(activity.Starting, "")
	var err error
	if first.Conn, err = r.Driver.Open(r.ctx, r.Target, c.sinkOf(first)); err != nil {
		return nil, err
	}
	c.current.Store(first)
	c.ctx, c.cancel = context.WithCancel(r.ctx)
	go c.obey()
	return c, nil
}

func (c *control) report(state, detail string) {
	c.relay.Recorder.State(c.relay.Target.Name, state, detail)
}

func (c *control) sinkOf(l *life) plugins.Sink {
	return func(event plugins.Event) {
		switch {
		case event.Kind == plugins.Closed:
			l.fault = event.Fault
			if l.ended.set(); l.isDetached.Load() {
				return
			}
		case l.isReplaying.Load() && l.takeReply(event):
			return
		case event.Kind == plugins.Failed && l.isDetached.Load():
			return // Stopping answers these with its own cause.
		case event.Kind == plugins.Message && !l.isDetached.Load() && !l.hasSpoken.Swap(true):
			c.report(activity.Running, "")
		}
		c.relay.receive(event)
	}
}

func (l *life) takeReply(event plugins.Event) bool {
	var reply []byte
	if event.Kind == plugins.Failed && string(event.Data) == replayID {
		reply = rpc.ErrorResponse(event.Data, rpc.CodeInternalError, event.Fault.Error())
	} else if envelope := rpc.Peek(event.Data); event.Kind == plugins.Message && envelope.IsResponse() && string(envelope.ID) == replayID {
		reply = bytes.Clone(event.Data)
	} else {
		return false
	}
	select {
	case l.replies <- reply:
	default:
	}
	return true
}

func (c *control) obey() {
	defer close(c.done)
	for {
		select {
		case <-c.ctx.Done():
			return
		case order := <-c.relay.Recorder.Orders():
			switch isStopped := c.current.Load() == nil; {
			case order.Server != c.relay.Target.Name:
			case order.Start && isStopped:
				c.start()
			case !order.Start && !isStopped:
				c.stop()
			}
		}
	}
}

func (c *control) stopped() error {
	return &plugins.Fault{Cause: causeStopped, Detail: "was stopped by the user", Fix: "run toolctl start " + c.relay.Target.Name}
}

func isStop(err error) bool {
	fault, _ := errors.AsType[*plugins.Fault](err)
	return fault != nil && fault.Cause == causeStopped
}

func (c *control) stop() {
	l := c.current.Swap(nil)
	l.isDetached.Store(true)
	_ = l.Close() // It has ended either way.
	for _, request := range c.relay.pending.list() {
		if !request.endless { // A subscription waits for the next life.
			c.forget(func(s step) bool { return string(rpc.Peek(s.message).ID) == request.id })
			c.relay.answer([]byte(request.id), c.stopped())
		}
	}
	c.report(activity.Stopped, "")
}

func (c *control) start() {
	c.starting.Lock()
	defer c.starting.Unlock()
	c.report(activity.Starting, "")
	limit := max(restartWait, c.relay.StartupTimeout)
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	if err := c.revive(ctx); err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("did not answer within %v", limit)
		}
		c.report(activity.Stopped, err.Error())
		return
	}
	c.report(activity.Running, "")
}

func (c *control) revive(ctx context.Context) (err error) {
	driver, target := c.relay.Driver, c.relay.Target
	if c.relay.Renew != nil {
		if driver, target, err = c.relay.Renew(ctx); err != nil {
			return err
		}
	}
	l := newLife()
	l.hasSpoken.Store(true)
	l.isReplaying.Store(true)
	l.isDetached.Store(true)
	if l.Conn, err = driver.Open(ctx, target, c.sinkOf(l)); err != nil {
		return err
	}
	err = c.replay(ctx, l)
	if err == nil {
		l.isReplaying.Store(false)
		if l.isDetached.Store(false); !l.ended.isSet() {
			c.current.Store(l)
			return nil
		}
	}
	_ = l.Close() // Its fault, if any, says more than a failed send.
	if l.fault != nil {
		return l.fault
	}
	return cmp.Or(err, errors.New("ended at once"))
}

// replay tells a new server what the agent told the old one. No call is among it.
func (c *control) replay(ctx context.Context, l *life) error {
	c.mu.Lock()
	setup := slices.Clone(c.setup)
	c.mu.Unlock()
	for _, step := range setup {
		message, envelope := step.message, rpc.Peek(step.message)
		awaits := envelope.IsRequest() && !envelope.Calls("subscriptions/listen")
		if awaits {
			message = rpc.With(message, "id", []byte(replayID))
		} else if envelope.IsRequest() && !c.relay.pending.has(envelope.ID) {
			continue
		}
		if err := l.Send(ctx, message); err != nil {
			return err
		}
		if !awaits {
			continue
		}
		select {
		case reply := <-l.replies:
			if reason, refused := rpc.Text(rpc.Get(reply, "error", "message")); refused && envelope.Calls("initialize") {
				return fmt.Errorf("refused the handshake: %s", reason)
			}
		case <-l.ended.done:
			return errors.New("ended during the handshake")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// note keeps one of the agent's messages if its effect lasts.
func (c *control) note(envelope rpc.Envelope, message []byte) {
	var topic string
	isEnd := envelope.Calls("resources/unsubscribe") || envelope.Calls("notifications/cancelled")
	switch {
	case envelope.Calls("initialize"), envelope.Calls("notifications/initialized"), envelope.Calls("logging/setLevel"):
		topic = string(envelope.Method)
	case envelope.Calls("resources/subscribe"), envelope.Calls("resources/unsubscribe"):
		topic = "resource " + string(rpc.Get(message, "params", "uri"))
	case envelope.Calls("subscriptions/listen"):
		topic = "request " + rpc.Key(envelope.ID)
	case envelope.Calls("notifications/cancelled"):
		topic = "request " + rpc.Key(rpc.CancelledID(message))
	default:
		return
	}
	if c.forget(func(s step) bool { return s.topic == topic }); !isEnd {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.setup = append(c.setup, step{topic, bytes.Clone(message)})
	}
}

func (c *control) forget(matches func(step) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setup = slices.DeleteFunc(c.setup, matches)
}

func (c *control) Send(ctx context.Context, batch []byte) error {
	c.starting.RLock()
	l := c.current.Load()
	c.starting.RUnlock()
	for message := range rpc.Messages(batch) {
		switch envelope := rpc.Peek(message); {
		case l != nil || !envelope.IsRequest():
			c.note(envelope, message)
		case envelope.Calls("ping"): // An agent would take a failure for a lost connection.
			c.relay.receive(plugins.Event{Kind: plugins.Message, Data: rpc.Response(envelope.ID, []byte("{}"))})
		}
	}
	if l == nil {
		return c.stopped()
	}
	err := l.Send(ctx, batch)
	if err != nil && l.isDetached.Load() {
		return c.stopped()
	}
	return err
}

func (c *control) Close() error {
	c.cancel()
	<-c.done
	if l := c.current.Load(); l != nil {
		return l.Close()
	}
	c.relay.receive(plugins.Event{Kind: plugins.Closed})
	return nil
}
