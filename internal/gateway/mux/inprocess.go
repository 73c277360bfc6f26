package mux

import (
	"cmp"
	"context"
	"io"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// InProcess is a driver for a server that is a function, which serves lines of JSON until its context ends.
type InProcess func(ctx context.Context, in io.Reader, out io.Writer) error

// Open runs the function on a pair of in-memory pipes.
func (serve InProcess) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	conn := &pipeConn{requests: rpc.NewLineWriter(requests), cancel: cancel, done: make(chan struct{})}
	context.AfterFunc(ctx, func() { _ = requests.Close() })
	served := make(chan error, 1)
	go func() {
		served <- serve(ctx, in, out)
		_ = out.Close()
	}()
	go func() {
		defer close(conn.done)
		lines := rpc.NewLineReader(replies, plugins.MaxMessageSize)
		line, err := lines.Next()
		for ; err == nil; line, err = lines.Next() {
			sink(plugins.Event{Kind: plugins.Message, Data: line})
		}
		closed, wasAsked := plugins.Event{Kind: plugins.Closed}, ctx.Err() != nil
		cancel()
		_ = replies.Close()
		if failure := <-served; !wasAsked {
			closed.Fault = plugins.AsFault(cmp.Or(failure, err), plugins.CauseDriver)
		}
		sink(closed)
	}()
	return conn, nil
}

type pipeConn struct {
	requests *rpc.LineWriter
	cancel   context.CancelFunc
	done     chan struct{}
}

func (c *pipeConn) Send(_ context.Context, message []byte) error {
	return c.requests.WriteLine(message)
}

func (c *pipeConn) Close() error {
	c.cancel()
	<-c.done
	return nil
}
