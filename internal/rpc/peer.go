package rpc

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
)

// A Waiter gets the outcome of one request: either method, once. Neither is called with a lock held.
type Waiter interface {
	// Answer gets the response, which is valid only during the call.
	Answer(response []byte)
	Fail(err error)
}

// PeerOptions ties a Peer to a connection and to a protocol.
type PeerOptions struct {
	// Send writes one message. Calls do not overlap. An error fails the requests in the message.
	Send func(message []byte) error
	// NewID makes the ids of the Peer's own requests. Nil counts from 1.
	NewID func() []byte
	// Cancellation builds the notification that withdraws a request.
	Cancellation func(id []byte, reason string) []byte
}

// Peer is our end of a JSON-RPC connection. It is safe for concurrent use, and guarantees that:
//
//   - sending never waits for the other end, and messages leave in the order given;
//   - each request has one outcome, unless it is cancelled or taken;
//   - a request that ends before it has left is never sent, unless it is part of a batch.
type Peer struct {
	// Log is for whoever reads the other end's log.
	Log Tail

	options PeerOptions
	done    chan struct{}

	mu     sync.Mutex
	err    error
	lastID int64
	open   Table[*request]
	// paused has, for each of the other end's requests, those of ours whose deadlines wait for its answer.
	paused Table[[]*request]
	outbox outbox
}

type request struct {
	id     []byte
	waiter Waiter
	isSent bool
	clock  clock
}

// NewPeer starts nothing until there is something to send.
func NewPeer(options PeerOptions) *Peer {
	return &Peer{options: options, done: make(chan struct{})}
}

// NewID returns an id for a request of our own.
func (p *Peer) NewID() []byte {
	if p.options.NewID != nil {
		return p.options.NewID()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	return strconv.AppendInt(nil, p.lastID, 10)
}

// Expect opens a request. Its message is sent with Post, alone or in a batch.
func (p *Peer) Expect(id []byte, waiter Waiter, deadline Deadline) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return p.err
	}
	r := &request{id: id, waiter: waiter}
	if !p.open.Add(id, r) {
		return fmt.Errorf("a request with the id %.80s is still open", id)
	}
	p.startClockLocked(r, deadline)
	return nil
}

// Take ends a request without an outcome, and returns its waiter. It returns nil if the id is not open.
func (p *Peer) Take(id []byte) Waiter {
	r := p.take(id)
	if r == nil {
		return nil
	}
	return r.waiter
}

func (p *Peer) take(id []byte) *request {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.open.Take(id)
	if r != nil {
		r.clock.stop()
	}
	return r
}

// Get returns the waiter of an open request, or nil.
func (p *Peer) Get(id []byte) Waiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.open.Get(id); r != nil {
		return r.waiter
	}
	return nil
}

// Sent lists the waiters of the open requests that have left.
func (p *Peer) Sent() (waiters []Waiter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.open.Values() {
		if r.isSent {
			waiters = append(waiters, r.waiter)
		}
	}
	return waiters
}

// Answer hands a response to its waiter, and reports whether there was one.
func (p *Peer) Answer(id, response []byte) bool {
	waiter := p.Take(id)
	if waiter != nil {
		waiter.Answer(response)
	}
	return waiter != nil
}

// Fail ends a request with the error, and reports whether it was open.
func (p *Peer) Fail(id []byte, err error) bool {
	waiter := p.Take(id)
	if waiter != nil {
		waiter.Fail(err)
	}
	return waiter != nil
}

// Cancel ends a request without an outcome. It reports whether the other end had it, and so was told.
func (p *Peer) Cancel(id []byte, reason string) bool {
	r := p.take(id)
	if r == nil || !r.isSent {
		return false
	}
	_ = p.Post(p.options.Cancellation(id, reason)) // an end that does not read cannot be told
	return true
}

// Close fails every open request and every later one. Only the first reason counts.
func (p *Peer) Close(reason error) {
	p.mu.Lock()
	if p.err != nil {
		p.mu.Unlock()
		return
	}
	p.err = reason
	p.outbox.clear()
	open := p.open.Values()
	close(p.done)
	p.mu.Unlock()
	for _, r := range open {
		p.Fail(r.id, reason)
	}
}

// Done is closed by Close.
func (p *Peer) Done() <-chan struct{} { return p.done }

// Err is nil until Close, and then its reason.
func (p *Peer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Error is an error response.
type Error struct {
	Method  string
	Code    int64
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("refused %s: %s", e.Method, e.Message) }

// Call sends a request of our own and returns its raw result. It fails with an *Error, with the reason
// of Close, or with the cause of the context, whose end cancels the request.
func (p *Peer) Call(ctx context.Context, method string, params []byte) ([]byte, error) {
	return p.Begin(method, params)(ctx)
}

// Begin is Call in two steps, so that several requests can be under way. The function must be called.
func (p *Peer) Begin(method string, params []byte) (wait func(context.Context) ([]byte, error)) {
	id := p.NewID()
	outcome := make(channelWaiter, 1)
	if err := p.Expect(id, outcome, Deadline{}); err != nil {
		outcome.Fail(err)
	} else if err := p.Post(Request(id, method, params), id); err != nil {
		p.Fail(id, err)
	}
	return func(ctx context.Context) ([]byte, error) {
		select {
		case got := <-outcome:
			return got.result(method)
		case <-ctx.Done():
			p.Cancel(id, context.Cause(ctx).Error())
			return nil, context.Cause(ctx)
		}
	}
}

type outcome struct {
	response []byte
	err      error
}

func (o outcome) result(method string) ([]byte, error) {
	if o.err != nil {
		return nil, o.err
	}
	fields, _ := Fields(o.response, "result", "error")
	if failure := fields[1]; failure != nil && string(failure) != "null" {
		return nil, &Error{
			Method: method, Code: gjson.GetBytes(failure, "code").Int(), Message: String(failure, "message"),
		}
	}
	return fields[0], nil
}

type channelWaiter chan outcome

func (w channelWaiter) Answer(response []byte) { w <- outcome{response: bytes.Clone(response)} }
func (w channelWaiter) Fail(err error)         { w <- outcome{err: err} }
