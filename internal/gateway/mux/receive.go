package mux

import (
	"bytes"
	"errors"
	"strings"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

var errMalformed = errors.New("its answer is not valid JSON-RPC; report this to the server's authors")

// receive is the driver's sink. It writes to the client on the driver's goroutine, since a hop would cost more than the rest.
func (p *process) receive(event plugins.Event) {
	switch event.Kind {
	case plugins.Message:
		for message := range rpc.Messages(event.Data) {
			p.fromServer(message)
		}
	case plugins.Stderr, plugins.Noise:
		p.mux.options.Recorder.Log(p.entry.Name, event.Data)
		p.mux.options.Log(p.entry.Name + ": " + p.mux.options.Redact(string(event.Data)))
	case plugins.Failed:
		if c := p.callOf(event.Data); c != nil {
			c.fail(event.Fault)
		} else {
			p.warn(event.Fault)
		}
	case plugins.Closed:
		if event.Fault != nil {
			p.failed(event.Fault)
		} else {
			p.failed(errors.New("it closed the connection"))
		}
		p.withdrawQuestions(func(*question) bool { return true })
	}
}

// callOf finds only this process's calls, so that no server can answer for another.
func (p *process) callOf(id []byte) *call {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	c := p.mux.calls[rpc.Key(id)]
	if c == nil || c.process != p {
		return nil
	}
	return c
}

func (p *process) fromServer(message []byte) {
	envelope, isValid := rpc.Peek(message), rpc.Valid(message)
	switch {
	case envelope.IsResponse():
		if c := p.callOf(envelope.ID); c != nil && isValid {
			c.answered(p, message, envelope.ID)
		} else if c != nil {
			c.fail(errMalformed)
		}
	case !isValid:
		p.warn(errors.New("a message that is not valid JSON was dropped"))
	case envelope.IsRequest():
		p.relayQuestion(message, envelope)
	default:
		p.relayNotification(rpc.String(message, "method"), message)
	}
}

func (p *process) relayNotification(method string, message []byte) {
	var clients []*client
	switch params := rpc.Get(message, "params"); {
	case strings.HasSuffix(method, "/list_changed"):
		select {
		case p.stale <- struct{}{}:
		default:
		}
	case method == "notifications/progress":
		token := rpc.Get(params, "progressToken")
		if c := p.callOf(bytes.Trim(token, `"`)); c != nil && c.token != nil {
			clients, message = []*client{c.client}, rpc.Patch(nil, message, rpc.Swap(token, c.token))
		} else if owner, own := p.taskProgress(bytes.Trim(token, `"`)); own != nil {
			clients, message = []*client{owner}, rpc.Patch(nil, message, rpc.Swap(token, own))
		}
	case method == "notifications/tasks/status":
		id := rpc.String(params, "taskId")
		p.mux.mu.Lock()
		if t := p.tasks[id]; t != nil {
			t.note(params)
		}
		if c := p.addresseeOf(id); c != nil {
			clients, message = []*client{c}, p.withShownTask(message, "params", "taskId")
		}
		p.mux.mu.Unlock()
	case method == "notifications/cancelled":
		key := rpc.Key(rpc.CancelledID(message))
		p.withdrawQuestions(func(q *question) bool { return rpc.Key(q.id) == key })
	case method == "notifications/resources/updated":
		uri := rpc.String(params, "uri")
		clients = p.mux.clientsThat(func(c *client) bool { return c.follows(p.entry.Name, uri) })
	default:
		p.mux.mu.Lock()
		if c := p.addresseeOf(rpc.String(params, "_meta", relatedTask, "taskId")); c != nil && c.isInitialized && (method != "notifications/message" || mcp.Severity(rpc.String(params, "level")) >= mcp.Severity(c.level)) {
			clients = []*client{c}
		}
		p.mux.mu.Unlock()
	}
	for _, c := range clients {
		c.emit(p.withShownTask(message, "params", "_meta", relatedTask, "taskId"))
	}
}

// follows reports whether the client has subscribed to the resource, or to one that holds it. It needs the lock.
func (c *client) follows(server, uri string) bool {
	for subscribed, name := range c.subscriptions {
		if name == server && mcp.Covers(subscribed, uri) {
			return true
		}
	}
	// A server may send the first update before it confirms the subscription.
	for _, open := range c.calls {
		if open.subscribes == uri && uri != "" && open.server.entry.Name == server {
			return true
		}
	}
	return false
}
