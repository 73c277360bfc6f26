// Package search owns the gateway's search mode, in which two tools stand for all: one finds tools, the other calls them.
// Approval stays with the driver beneath, which every call reaches as an ordinary one.
package search

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// maxAnswering bounds the requests that one connection answers itself at a time. Further ones wait.
const maxAnswering = 1024

// Options ties the search mode to the gateway. Its functions must be safe for concurrent use.
type Options struct {
	// Servers names the servers that are served now.
	Servers func() []string
	// Report gets a line about the tokens saved, at the first listing and whenever the figure changes.
	Report func(line string)
}

// Wrap hides the tools of a driver, which must speak the legacy era and list on one page, behind search_tools and call_tool.
func Wrap(inner plugins.Driver, options Options) plugins.Driver {
	return &driver{inner: inner, Options: options}
}

type driver struct {
	Options
	inner plugins.Driver

	mu sync.Mutex
	// latest lets clients that see the same tools share one index.
	latest   *catalog
	reported string
}

func (d *driver) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	c := &conn{
		driver: d, sink: sink, slots: make(chan struct{}, maxAnswering),
		answering: map[string]context.CancelFunc{}, pages: map[string]chan page{},
	}
	c.ctx, c.end = context.WithCancel(context.Background())
	var err error
	if c.Conn, err = d.inner.Open(ctx, target, c.receive); err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

func (d *driver) report(line string) {
	d.mu.Lock()
	isNew := line != d.reported
	d.reported = line
	d.mu.Unlock()
	if isNew {
		d.Report(line)
	}
}

type conn struct {
	plugins.Conn
	driver *driver
	sink   plugins.Sink
	// ctx ends with the connection.
	ctx   context.Context
	end   context.CancelFunc
	slots chan struct{}
	// turn lets one message at a time reach the sink, and none after Closed.
	turn sync.Mutex

	mu sync.Mutex
	// answering has the client's requests that are answered here, and pages our own, by their ids.
	answering map[string]context.CancelFunc
	pages     map[string]chan page
	// listing is nil until the tools are needed, and again once they have changed.
	listing *listing
}

func (c *conn) Send(ctx context.Context, batch []byte) error {
	if batch = rpc.Sift(batch, c.fromClient); batch == nil {
		return nil
	}
	return c.Conn.Send(ctx, batch)
}

// fromClient returns what the gateway gets in the message's place, if anything.
func (c *conn) fromClient(message []byte) []byte {
	fields, isClear := rpc.Fields(message, "id", "method", "params")
	id, params := bytes.Clone(fields[0]), fields[2]
	switch method, _ := rpc.Text(fields[1]); {
	case !isClear:
		c.reply(id, rpc.ErrorResponse(id, rpc.CodeInvalidRequest, "toolctl: the message is ambiguous; send id, method and params once each, in lower case"))
	case method == "tools/list":
		c.consult(id, func(hidden *catalog) []byte {
			own := ownTools(c.driver.Servers())
			c.driver.report(saving(hidden.tools, own))
			return toolList(own)
		})
	case method == "tools/call":
		return c.call(id, params)
	case method == "notifications/cancelled" && c.settle(rpc.CancelledID(message)):
	default:
		return message
	}
	return nil
}

func (c *conn) call(id, params []byte) []byte {
	fields, isClear := rpc.Fields(params, "name", "arguments")
	var problem string
	switch name, _ := rpc.Text(fields[0]); {
	case id == nil:
	case !isClear:
		c.reply(id, rpc.ErrorResponse(id, rpc.CodeInvalidParams, "toolctl: the call is ambiguous; send name and arguments once each, in lower case"))
	case name == callTool:
		if params, problem = unwrap(params, fields[1]); problem == "" {
			return rpc.Request(id, "tools/call", params)
		}
	case name == searchTool:
		var query string
		var limit int
		if query, limit, problem = readQuery(fields[1]); problem == "" {
			c.consult(id, func(hidden *catalog) []byte { return found(hidden.index().search(query, limit)) })
		}
	default:
		c.reply(id, rpc.ErrorResponse(id, rpc.CodeInvalidParams,
			fmt.Sprintf("toolctl: tool %.200q is not listed; find tools with %s and run them with %s", name, searchTool, callTool)))
	}
	if problem != "" {
		// Agents show a failed result to the model, which can then mend its call.
		c.reply(id, rpc.Response(id, rpc.ToolResult(true, "toolctl: "+problem)))
	}
	return nil
}

func (c *conn) reply(id, response []byte) {
	c.answer(id, func(context.Context) []byte { return response })
}

// consult answers a request with a result that is made from the current tools.
func (c *conn) consult(id []byte, result func(*catalog) []byte) {
	c.answer(id, func(ctx context.Context) []byte {
		hidden, err := c.catalog(ctx)
		if err != nil {
			return rpc.ErrorResponse(id, rpc.CodeInternalError, "toolctl: the tools could not be listed: "+err.Error())
		}
		return rpc.Response(id, result(hidden))
	})
}

// answer responds in the background, so that a slow listing holds no call up.
func (c *conn) answer(id []byte, respond func(context.Context) []byte) {
	if id == nil {
		return
	}
	c.slots <- struct{}{}
	ctx, cancel := context.WithCancel(c.ctx)
	c.mu.Lock()
	c.answering[rpc.Key(id)] = cancel
	c.mu.Unlock()
	go func() {
		defer func() { <-c.slots }()
		defer cancel()
		if response := respond(ctx); ctx.Err() == nil {
			c.settle(id)
			c.toClient(response)
		}
	}()
}

// settle ends the answering of a request, and reports whether it was being answered here.
func (c *conn) settle(id []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := rpc.Key(id)
	cancel, isOurs := c.answering[key]
	if isOurs {
		cancel()
		delete(c.answering, key)
	}
	return isOurs
}

func (c *conn) toClient(message []byte) {
	c.turn.Lock()
	defer c.turn.Unlock()
	if message != nil && c.ctx.Err() == nil {
		c.sink(plugins.Event{Kind: plugins.Message, Data: message})
	}
}

func (c *conn) receive(event plugins.Event) {
	switch {
	case event.Kind == plugins.Message:
		c.toClient(rpc.Sift(event.Data, c.fromGateway))
	case event.Kind == plugins.Failed && c.takePage(event.Data, nil, event.Fault):
	case event.Kind == plugins.Closed:
		c.turn.Lock()
		c.end()
		c.turn.Unlock()
		c.sink(event)
	default:
		c.sink(event)
	}
}

func (c *conn) fromGateway(message []byte) []byte {
	switch envelope := rpc.Peek(message); {
	case envelope.IsResponse() && c.takePage(envelope.ID, message, nil):
		return nil
	case envelope.Calls("notifications/tools/list_changed"):
		// The client hears of it too, since the servers that search_tools names may have changed.
		c.mu.Lock()
		c.listing = nil
		c.mu.Unlock()
	}
	return message
}
