package gateway

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"toolctl/internal/rpc"
	"toolctl/plugins"
	"toolctl/registry"
)

// maxToolName is far above the protocol's 128 characters, and bounds what is matched, shown and stored.
const maxToolName = 1024

// guard is the layer that hides tools and decides which calls reach the server. It reads each of the client's
// messages whole, and passes on none that the server's parser could read differently.
type guard struct {
	*link
	entry *registry.Entry
	// approver is nil unless approval is "ask".
	approver *approver

	mu sync.Mutex
	// listings are the ids of the open tools/list requests.
	listings map[string]bool
}

func newGuard(l *link, entry *registry.Entry, approvals Approvals) *guard {
	g := &guard{link: l, entry: entry, listings: map[string]bool{}}
	if entry.Approval == registry.ApprovalAsk {
		g.approver = newApprover(l, entry.Name, approvals)
	}
	return g
}

func (g *guard) Send(ctx context.Context, batch []byte) error {
	if !rpc.Valid(batch) {
		for message := range rpc.Messages(batch) {
			g.refuse(rpc.Peek(message), rpc.CodeInvalidRequest, "the message is not valid JSON; send one JSON object per line")
		}
		return nil
	}
	if bytes.IndexByte(batch, '\r') >= 0 {
		// To JSON this is white space, but some servers would start a new message at it.
		batch = bytes.ReplaceAll(batch, []byte("\r"), []byte(" "))
	}
	if batch = rpc.Sift(bytes.TrimSpace(batch), g.fromClient); batch == nil {
		return nil
	}
	return g.server.Send(ctx, batch)
}

// fromClient returns what the server gets in the message's place, if anything.
func (g *guard) fromClient(message []byte) []byte {
	fields, isClear := rpc.Fields(message, "id", "method", "params")
	id, params := fields[0], fields[2]
	envelope := rpc.Envelope{ID: id, Method: fields[1]}
	method, isText := rpc.Text(fields[1])
	switch {
	case !isClear || message[0] != '{' || fields[1] != nil && (!isText || hasControl(method)):
		g.refuse(envelope, rpc.CodeInvalidRequest, "the message is ambiguous; send id, method and params once each, in lower case")
		return nil
	case method == "tools/call":
		return g.admit(envelope, message, params)
	case method == "tools/list" && id != nil && g.entry.FiltersTools():
		g.mu.Lock()
		g.listings[rpc.Key(id)] = true
		g.mu.Unlock()
	case g.approver == nil:
	case method == "initialize":
		g.approver.meet(rpc.Get(params, "capabilities"))
	case method == "notifications/cancelled" && g.approver.cancel(rpc.CancelledID(message)),
		envelope.IsResponse() && g.approver.hear(id, message):
		return nil
	}
	return message
}

func (g *guard) admit(envelope rpc.Envelope, message, params []byte) []byte {
	fields, isClear := rpc.Fields(params, "name", "arguments", "_meta", "requestState", "inputResponses")
	tool, isText := rpc.Text(fields[0])
	switch {
	case !isClear || !isText || tool == "" || len(tool) > maxToolName || hasControl(tool):
		g.refuse(envelope, rpc.CodeInvalidParams, fmt.Sprintf(
			"the call is ambiguous; send each parameter once, and the tool's name as plain text of at most %d bytes", maxToolName))
	case !g.entry.Offers(tool):
		g.refuse(envelope, rpc.CodeInvalidParams, fmt.Sprintf(
			"tool %q is turned off by allow_tools or deny_tools; see toolctl show %s", tool, g.entry.Name))
	case g.approver == nil:
		return message
	case envelope.IsRequest():
		return g.approver.admit(toolCall{
			message: message, id: envelope.ID, tool: tool, arguments: fields[1], meta: fields[2], state: fields[3], responses: fields[4],
		})
	}
	return nil
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func (g *guard) refuse(envelope rpc.Envelope, code int, reason string) {
	reason = about(g.entry.Name, reason)
	if envelope.IsRequest() {
		g.toClient(rpc.ErrorResponse(envelope.ID, code, reason))
	} else {
		g.emit(plugins.Event{Kind: plugins.Stderr, Data: []byte(reason)})
	}
}

func about(server, text string) string { return fmt.Sprintf("toolctl: server %q: %s", server, text) }

func (g *guard) receive(event plugins.Event) {
	switch {
	case event.Kind == plugins.Message:
		event.Data = rpc.Sift(event.Data, g.fromServer)
	case event.Kind == plugins.Failed:
		g.takeListing(event.Data)
		if g.approver != nil {
			g.approver.takeAllowed(event.Data)
		}
	case event.Kind == plugins.Closed && g.approver != nil:
		g.approver.close()
	}
	g.emit(event)
}

func (g *guard) fromServer(message []byte) []byte {
	switch envelope := rpc.Peek(message); {
	case !envelope.IsResponse():
	case g.takeListing(envelope.ID):
		return rpc.Replace(message, "result", func(result []byte) []byte { return rpc.Replace(result, "tools", g.offered) })
	case g.approver != nil:
		return g.approver.follow(envelope.ID, message)
	}
	return message
}

func (g *guard) takeListing(id []byte) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := rpc.Key(id)
	defer delete(g.listings, key)
	return g.listings[key]
}

func (g *guard) offered(tools []byte) []byte {
	kept := rpc.Sift(tools, func(tool []byte) []byte {
		fields, isClear := rpc.Fields(tool, "name")
		if name, isText := rpc.Text(fields[0]); isClear && isText && g.entry.Offers(name) {
			return tool
		}
		return nil
	})
	if kept == nil {
		return []byte("[]")
	}
	return kept
}

func (g *guard) Close() error {
	err := g.link.Close()
	if g.approver != nil {
		g.approver.storing.Wait()
	}
	return err
}
