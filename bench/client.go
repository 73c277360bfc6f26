//go:build bench

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tidwall/gjson"
)

// client is the least MCP client that works. A full one would add its own time to both sides of a
// comparison, and so bring every ratio nearer to 1.
type client struct {
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	lastID int64
	// meta ends the params of each call. It is empty after a handshake.
	meta string
}

const replySize = 4 << 20

// connect starts a stdio server and shakes hands with it.
func connect(server *exec.Cmd) (*client, error) { return connectWithBuffer(server, replySize) }

// connectWithBuffer is connect for replies of at most size bytes.
func connectWithBuffer(server *exec.Cmd, size int) (*client, error) {
	return start(server, size, func(c *client) error {
		_, _, err := c.call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
		if err == nil {
			_, err = io.WriteString(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
		}
		return err
	})
}

// connectStateless is connect for the revision of 2026-07-28, which has no handshake.
func connectStateless(server *exec.Cmd) (*client, error) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	return start(server, replySize, func(c *client) error {
		c.meta = "," + meta
		_, _, err := c.call("server/discover", "{"+meta+"}")
		return err
	})
}

func start(server *exec.Cmd, size int, greet func(*client) error) (*client, error) {
	server.Stderr = os.Stderr
	in, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := server.Start(); err != nil {
		return nil, err
	}
	c := &client{server: server, in: in, out: bufio.NewReaderSize(out, size)}
	if err := greet(c); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// call returns a request's result, and the time from its first byte sent to the reply's last received.
func (c *client) call(method, params string) (gjson.Result, time.Duration, error) {
	c.lastID++
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
	start := time.Now()
	if _, err := c.in.Write(request); err != nil {
		return gjson.Result{}, 0, fmt.Errorf("%s: %w", method, err)
	}
	line, err := c.out.ReadSlice('\n')
	elapsed := time.Since(start)
	for err == nil && isNotification(line) {
		line, err = c.out.ReadSlice('\n')
		elapsed = time.Since(start)
	}
	if err != nil {
		return gjson.Result{}, 0, fmt.Errorf("%s: %w", method, err)
	}
	reply := gjson.ParseBytes(line)
	outcome := reply.Get("result")
	if reply.Get("id").Int() != c.lastID || !outcome.Exists() {
		return gjson.Result{}, 0, fmt.Errorf("%s: unexpected reply %.200s", method, line)
	}
	return outcome, elapsed, nil
}

func isNotification(message []byte) bool { return !gjson.GetBytes(message, "id").Exists() }

// echoTrial times a call of a tool that must return text, which is ASCII.
func (c *client) echoTrial(tool, text string) trial {
	params := fmt.Sprintf(`{"name":%q,"arguments":{"text":%q}%s}`, tool, text, c.meta)
	return func() (time.Duration, error) {
		outcome, elapsed, err := c.call("tools/call", params)
		if err == nil && outcome.Get("content.0.text").Str != text {
			err = fmt.Errorf("%s did not return its argument: %.200s", tool, outcome.Raw)
		}
		return elapsed, err
	}
}

func (c *client) close() {
	c.in.Close()
	_ = c.server.Wait() // every reply was checked, and the server's stderr is shown
}
