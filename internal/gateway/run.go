// Package gateway owns the relaying of messages between an agent and its servers.
// Messages stay the bytes that were sent: only their envelopes are looked at.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const (
	defaultReplyWait = 10 * time.Second
	// firstRequestWait is how long a failure is held for an agent that has not asked anything yet.
	firstRequestWait = 3 * time.Second
	// stragglerWait lets requests that were sent together with the first get their answers too.
	stragglerWait = 100 * time.Millisecond
	// closeWait is longer than a driver takes to end a server that resists.
	closeWait      = 5 * time.Second
	hangUpInterval = 250 * time.Millisecond
)

// Options says what to relay.
type Options struct {
	Driver plugins.Driver
	Target plugins.Target
	// In and Out carry the agent's messages. A read of In may still be waiting when Run returns.
	In  io.Reader
	Out io.Writer
	// Log gets the server's stderr and noise.
	Log io.Writer
	// Redact hides secrets in log lines and in toolctl's own errors. It is as in activity.Printable.
	Redact func(string) string
	// ReplyWait is how long pending requests may take once In has ended. Zero means 10 s.
	ReplyWait time.Duration
	// StartupTimeout is the entry's, which a restart may take too.
	StartupTimeout time.Duration
	// Recorder, unless nil, gets the server's states, log and calls, and brings the orders to stop and start it.
	Recorder *activity.Recorder
	// Renew, unless nil, says what to start after a stop, in place of Driver and Target.
	Renew func(context.Context) (plugins.Driver, plugins.Target, error)
}

// Run relays between the agent and one server until either is done or the context ends, and then ends the server.
// If the server fails, every pending request is answered with the cause, and Run returns the driver's fault,
// not redacted. It returns nil when the agent or the context ended the relay.
func Run(ctx context.Context, options Options) error {
	r := newRelay(ctx, options)
	defer r.leave()
	var err error
	if r.Recorder != nil {
		r.conn, err = openControl(r)
	} else { // No order can come.
		r.conn, err = r.Driver.Open(r.ctx, r.Target, r.receive)
	}
	if err != nil {
		r.fail(err)
	}
	return r.run()
}

// Refuse answers the agent's first request with the reason why a server cannot be started, and returns the reason.
// Of the target it needs only the name, and it needs no driver.
func Refuse(ctx context.Context, options Options, reason error) error {
	r := newRelay(ctx, options)
	defer r.leave()
	r.fail(reason)
	_ = r.run() // The reason counts even if nobody stayed to hear it.
	return reason
}

type relay struct {
	Options
	// ctx ends when there is no agent left to serve; leave ends it.
	ctx   context.Context
	leave context.CancelFunc

	conn    plugins.Conn
	out     *rpc.LineWriter
	log     *serverLog
	pending *pending
	// agent is the client's name, and asked counts its requests. Both belong to the goroutine that forwards.
	agent string
	asked int
	// answering is held from taking a request off the pending ones until its error is written.
	answering sync.Mutex

	inputEnded *latch
	// down is set once failure is, when no server is there to answer.
	down    *latch
	failure error
	failing sync.Once
	// greeted is set once the agent has had an answer to a request that was more than a probe.
	greeted *latch
	// refused is set once a request has been answered with the failure.
	refused *latch
}

func newRelay(ctx context.Context, options Options) *relay {
	r := &relay{
		Options:    options,
		out:        rpc.NewLineWriter(options.Out),
		log:        newServerLog(options.Log, options.Redact),
		pending:    newPending(),
		inputEnded: newLatch(), down: newLatch(), greeted: newLatch(), refused: newLatch(),
	}
	r.ReplyWait = cmp.Or(r.ReplyWait, defaultReplyWait)
	r.ctx, r.leave = context.WithCancel(ctx)
	return r
}

func (r *relay) run() error {
	defer r.log.close()
	defer r.recordEnd()
	hungUp := newLatch()
	go r.watchHangUps(hungUp)
	go func() {
		r.forward()
		r.inputEnded.set()
		hungUp.set()
	}()
	result := make(chan error, 1)
	go func() { result <- r.conclude(hungUp) }()
	select {
	case err := <-result:
		return err
	case <-r.ctx.Done():
	}
	// An agent that has stopped reading can block the last writes for good.
	select {
	case err := <-result:
		return err
	case <-time.After(closeWait):
		return nil
	}
}

// watchHangUps notices an agent that is gone while nothing is written to it, or while a server that does not
// read keeps us from reaching the end of the input.
func (r *relay) watchHangUps(input *latch) {
	for ticks := time.Tick(hangUpInterval); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticks:
		}
		if hasHungUp(r.In) {
			input.set()
		}
		if hasHungUp(r.Out) {
			r.leave()
		}
	}
}

// conclude waits for the relay's end, ends the server, and leaves no request unanswered.
func (r *relay) conclude(hungUp *latch) error {
	select {
	case <-r.ctx.Done():
	case <-r.down.done:
	case <-hungUp.done:
		deadline := time.Now().Add(r.ReplyWait)
		r.await(r.inputEnded.done, r.down.done, time.Until(deadline))
		r.await(r.pending.drained(), r.down.done, time.Until(deadline))
	}
	closedByUs := !r.down.isSet()
	if r.conn != nil {
		_ = r.conn.Close() // The Closed event has said how it went.
	}
	if closedByUs && r.ctx.Err() != nil {
		return nil
	}
	r.refusePending()
	r.await(r.inputEnded.done, r.greeted.done, firstRequestWait)
	r.await(r.inputEnded.done, nil, stragglerWait)
	r.answering.Lock()
	defer r.answering.Unlock()

	fault, _ := errors.AsType[*plugins.Fault](r.failure)
	exitedWell := fault != nil && fault.Cause == plugins.CauseExited && fault.ExitCode == 0 && r.inputEnded.isSet()
	if !r.refused.isSet() && (errors.Is(r.failure, errUnanswered) || exitedWell) {
		return nil
	}
	return r.failure
}

// await waits for the first of two events, at most for the limit and while there is an agent.
func (r *relay) await(one, other <-chan struct{}, limit time.Duration) {
	select {
	case <-one:
	case <-other:
	case <-r.ctx.Done():
	case <-time.After(limit):
	}
}

// errUnanswered is the failure of the requests that are left when the relay itself ends the server.
var errUnanswered = errors.New("did not answer")

func (r *relay) fail(failure error) {
	r.failing.Do(func() {
		r.failure = failure
		r.down.set()
	})
}

// receive is the driver's sink. It writes on the driver's goroutine, since a hop would cost more than the rest.
func (r *relay) receive(event plugins.Event) {
	switch event.Kind {
	case plugins.Message:
		r.write(event.Data)
		for message := range rpc.Messages(event.Data) {
			if envelope := rpc.Peek(message); envelope.IsResponse() {
				if request, _ := r.settle(envelope.ID); !request.call.start.IsZero() {
					r.record(request.call, outcomeOf(r.Target.Name, message))
				}
			}
		}
	case plugins.Stderr, plugins.Noise:
		r.logLine(event.Data)
	case plugins.Failed:
		if len(event.Data) > 0 {
			r.answer(event.Data, event.Fault)
		}
		r.logLine(fmt.Appendf(nil, "toolctl: server %q: %v", r.Target.Name, event.Fault))
	case plugins.Closed:
		if event.Fault != nil {
			r.fail(event.Fault)
		} else {
			r.fail(fmt.Errorf("%w within %v of the end of input; keep the input open until it has", errUnanswered, r.ReplyWait))
		}
	}
}

func (r *relay) write(message []byte) {
	if r.out.WriteLine(message) != nil {
		r.leave()
	}
}
