package plugins

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"toolctl/plugins/internal/wire"
)

// closeTimeout is how long a driver may take to end a connection. It exceeds what ending a stubborn server takes.
const closeTimeout = 5 * time.Second

// remoteConn is the host's side of one stream.
type remoteConn struct {
	stream grpc.ClientStream
	abort  context.CancelFunc
	sink   Sink
	// explain turns the error of a broken stream into the driver's fault.
	explain func(error) *Fault
	// turn is held while the stream's sending half is in use. Unlike a mutex it can be awaited with a deadline.
	turn chan struct{}
	// done is closed after the Closed event.
	done      chan struct{}
	closing   atomic.Bool
	closeOnce sync.Once
}

func openRemote(ctx context.Context, client *grpc.ClientConn, target Target, sink Sink, explain func(error) *Fault) (Conn, error) {
	streamCtx, abort := context.WithCancel(context.Background())
	c := &remoteConn{abort: abort, sink: sink, explain: explain, turn: make(chan struct{}, 1), done: make(chan struct{})}
	stop := context.AfterFunc(ctx, abort)
	closed, err := c.open(streamCtx, client, target)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		abort()
		return nil, err
	}
	go c.relay(closed)
	return c, nil
}

// open waits for the driver's answer. It holds back a Closed event that comes first, and returns it.
func (c *remoteConn) open(ctx context.Context, client *grpc.ClientConn, target Target) (closed *Event, err error) {
	if c.stream, err = wire.Dial(ctx, client); err != nil {
		return nil, c.explain(err)
	}
	// After io.EOF, the next read gives the reason.
	if err := wire.Write(c.stream, wire.Frame{Type: wire.Open}, &target); err != nil && !errors.Is(err, io.EOF) {
		return nil, c.explain(err)
	}
	for {
		frameType, event, err := c.read()
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			return nil, c.explain(err)
		case frameType == wire.Opened:
			return closed, nil
		case frameType == wire.Refused && event.Fault != nil:
			return nil, event.Fault
		case event.Kind == Closed:
			closed = &event
		case closed == nil:
			c.sink(event)
		}
	}
}

func (c *remoteConn) read() (wire.Type, Event, error) {
	frame, fault, err := wire.Read[Fault](c.stream)
	return frame.Type, Event{Kind: EventKind(frame.Kind), Data: frame.Data, Fault: fault}, err
}

// relay gives the sink every event up to Closed, which it supplies itself if the stream breaks.
func (c *remoteConn) relay(closed *Event) {
	defer close(c.done)
	defer c.abort()
	for closed == nil {
		_, event, err := c.read()
		switch {
		case err != nil && c.closing.Load():
			closed = &Event{Kind: Closed}
		case err != nil:
			closed = &Event{Kind: Closed, Fault: c.explain(err)}
		case event.Kind == Closed:
			closed = &event
		default:
			c.sink(event)
		}
	}
	c.sink(*closed)
}

// Send returns once the message is on its way. If the driver cannot deliver it, a Failed event follows.
func (c *remoteConn) Send(ctx context.Context, message []byte) error {
	if len(message) > MaxMessageSize {
		return RequestTooLarge()
	}
	select {
	case c.turn <- struct{}{}:
	case <-c.done:
		return net.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	packed := wire.Pack(wire.Frame{Type: wire.Send, Data: message})
	sent := make(chan error, 1)
	go func() {
		sent <- c.stream.SendMsg(packed)
		<-c.turn
	}()
	select {
	case err := <-sent:
		if err != nil {
			return net.ErrClosed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *remoteConn) Close() error {
	c.closeOnce.Do(func() {
		c.closing.Store(true)
		giveUp := time.AfterFunc(closeTimeout, c.abort)
		defer giveUp.Stop()
		select {
		case c.turn <- struct{}{}: // for good: nothing may be sent after this
			_ = c.stream.CloseSend()
		case <-time.After(flushTimeout):
			c.abort()
		}
		<-c.done
	})
	return nil
}
