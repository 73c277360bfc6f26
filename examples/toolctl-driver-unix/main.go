// Command toolctl-driver-unix is an example of a third party's driver. It reaches MCP servers that listen on a
// Unix socket and speak one JSON-RPC message a line. Of toolctl it imports only the public package plugins.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"sync"

	"toolctl/plugins"
)

func main() { plugins.Serve(driver{}) }

type driver struct{}

func (driver) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	address, err := url.Parse(target.URL)
	if err != nil || address.Scheme != "unix" || address.Host != "" || address.Path == "" {
		return nil, &plugins.Fault{Cause: "bad-url", Detail: "the url does not name a socket", Fix: `write url = "unix:///path/to/socket"`}
	}
	socket, err := new(net.Dialer).DialContext(ctx, "unix", address.Path)
	if err != nil {
		return nil, &plugins.Fault{Cause: "no-socket", Detail: err.Error(), Fix: "start the server that listens on " + address.Path}
	}
	c := &conn{socket: socket, done: make(chan struct{})}
	go c.read(sink)
	return c, nil
}

type conn struct {
	socket  net.Conn
	writing sync.Mutex
	// done is closed after the Closed event.
	done chan struct{}
}

func (c *conn) read(sink plugins.Sink) {
	defer close(c.done)
	lines := bufio.NewScanner(c.socket)
	lines.Buffer(nil, plugins.MaxMessageSize+len("\r\n"))
	for lines.Scan() {
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case len(line) == 0:
		case (line[0] == '{' || line[0] == '[') && json.Valid(line):
			sink(plugins.Event{Kind: plugins.Message, Data: line})
		default:
			sink(plugins.Event{Kind: plugins.Noise, Data: line})
		}
	}
	_ = c.socket.Close()
	sink(plugins.Event{Kind: plugins.Closed, Fault: whyEnded(lines.Err())})
}

// whyEnded is nil if Close ended the connection.
func whyEnded(err error) *plugins.Fault {
	switch {
	case errors.Is(err, net.ErrClosed):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return plugins.ReplyTooLarge()
	}
	return &plugins.Fault{Cause: "hung-up", Detail: "the server closed the socket", Fix: "look at the server's own log"}
}

func (c *conn) Send(ctx context.Context, message []byte) error {
	// Half a message would spoil all that follow, so giving up on a write ends the connection.
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := (&net.Buffers{message, []byte("\n")}).WriteTo(c.socket)
	return err
}

func (c *conn) Close() error {
	_ = c.socket.Close() // closing twice is harmless
	<-c.done
	return nil
}
