package mux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
)

// maxOpen bounds one client's requests that have no answer yet.
const maxOpen = 4096

// request is a client's message. Its slices point into the message.
type request struct {
	message, id, params []byte
	method              string
}

// handle answers or forwards a request. If mayWait is set, it may first wait for the servers to be listed.
func (c *client) handle(r request, mayWait bool) {
	switch r.method {
	case "ping":
		c.emit(rpc.Response(r.id, []byte(emptyObject)))
		return
	case "server/discover":
		c.refuse(r.id, rpc.CodeMethodNotFound, "begin with initialize")
		return
	}
	if reason := c.admit(r); reason != "" {
		c.refuse(r.id, rpc.CodeInvalidRequest, reason)
		return
	}
	mayWait = mayWait && !c.mux.isListed()
	listed := slices.IndexFunc(kinds[:], func(k listKind) bool { return k.method == r.method })
	switch {
	case r.method == "initialize" && mayWait:
		c.postpone(r, greetWait, false)
	case r.method == "initialize":
		c.welcome(r.id)
	case listed >= 0 && mayWait:
		c.postpone(r, c.patience(), false) // A later client may have less than the first.
	case listed >= 0:
		c.list(r.id, kind(listed))
	case r.method == "tasks/list":
		c.listTasks(bytes.Clone(r.id))
	case r.method == "tasks/get", r.method == "tasks/result", r.method == "tasks/cancel":
		c.forwardToTask(r)
	case r.method == "logging/setLevel":
		c.setLevel(r)
	case r.method == "resources/unsubscribe":
		c.mux.mu.Lock()
		c.unsubscribe(rpc.String(r.params, "uri"))
		c.mux.mu.Unlock()
		c.emit(rpc.Response(r.id, []byte(emptyObject)))
	default:
		c.forward(r, mayWait)
	}
}

// admit returns the reason why the request cannot be taken, if there is one.
func (c *client) admit(r request) string {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	switch key := rpc.Key(r.id); {
	case !c.mux.clients[c]:
		return errClientGone.Error()
	case c.calls[key] != nil || c.waiting[key]:
		return "a request with this id is still open; give each request its own id"
	case len(c.calls)+len(c.waiting) >= maxOpen:
		return fmt.Sprintf("%d requests are open already; wait for their answers", maxOpen)
	case c.isMet && (r.method != "initialize" || len(c.calls) > 0):
	case r.method == "initialize":
		c.meet(r.params)
	default:
		c.meet(nil)
	}
	return ""
}

// list answers with one page, since many agents read no more.
func (c *client) list(id []byte, k kind) {
	c.mux.mu.Lock()
	t := c.mux.current()
	c.seen[k] = t.digests[k]
	c.mux.mu.Unlock()
	c.emit(slices.Concat(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%q:`, id, kinds[k].key), rpc.Array(t.items[k]), []byte("}}")))
}

func (c *client) setLevel(r request) {
	level := rpc.String(r.params, "level")
	if mcp.Severity(level) < 0 {
		c.refuse(r.id, rpc.CodeInvalidParams, "level must be a log level from debug to emergency")
		return
	}
	c.mux.mu.Lock()
	c.level = level
	for _, s := range c.mux.servers {
		if s.process != nil && s.process.ready {
			s.process.setLevel()
		}
	}
	c.mux.mu.Unlock()
	c.emit(rpc.Response(r.id, []byte(emptyObject)))
}

// forward sends a request to the server that it is about.
func (c *client) forward(r request, mayWait bool) {
	fields, isClear := rpc.Fields(r.params, "name", "uri", "ref", "_meta", "task")
	k, subject := resources, fields[1]
	switch r.method {
	case "tools/call":
		k, subject = tools, fields[0]
	case "prompts/get":
		k, subject = prompts, fields[0]
	case "completion/complete":
		if subject = rpc.Get(fields[2], "uri"); subject == nil {
			k, subject = prompts, rpc.Get(fields[2], "name")
		}
	case "resources/read", "resources/subscribe":
	default:
		c.refuse(r.id, rpc.CodeMethodNotFound, fmt.Sprintf("the gateway has no method %.80q", r.method))
		return
	}
	name, _ := rpc.Text(subject)
	if !isClear || name == "" {
		c.refuse(r.id, rpc.CodeInvalidParams, "the request does not say what it is about; send its name or uri once, as text")
		return
	}
	m, token := c.mux, rpc.Get(fields[3], "progressToken")
	open := &call{mux: m, client: c, id: bytes.Clone(r.id), token: bytes.Clone(token), sentAs: m.newID(), isTool: k == tools, start: time.Now()}
	open.asksForTask = open.isTool && fields[4] != nil
	if r.method == "resources/subscribe" {
		open.subscribes = name
	}
	m.mu.Lock()
	if open.route = m.current().routes[k][name]; k == resources {
		open.server = m.serverOf(name)
	}
	// The gateway offers completion for all, so it answers for the servers that have none.
	isIdle := r.method == "completion/complete" && open.server != nil && open.server.lacksCompletions()
	related, _ := c.ownTask(rpc.Get(fields[3], relatedTask, "taskId"))
	var l *lane
	if open.server != nil && !isIdle {
		m.calls[string(open.sentAs)], c.calls[rpc.Key(r.id)] = open, open
		if open.isTool {
			l = c.laneTo(open.server)
		}
	}
	m.mu.Unlock()

	switch {
	case isIdle:
		c.emit(rpc.Response(r.id, []byte(`{"completion":{"values":[]}}`)))
	case open.server == nil && mayWait:
		c.postpone(r, noticeDelay, true) // It goes ahead as soon as its own server is known.
	case open.server == nil:
		c.refuseUnknown(r.id, k, name)
	default:
		rename := rpc.Edit{}
		if k != resources {
			rename = rpc.Swap(subject, rpc.Quote(open.name))
		}
		var buffer []byte
		if l == nil {
			buffer, open.ownsRequest = rpc.Spare(r.message), true
		}
		if message := rpc.Patch(buffer, r.message, rpc.Swap(r.id, open.sentAs), rpc.Swap(token, open.sentAs), rename, related); l != nil {
			l.send(message)
		} else {
			open.submit(message)
		}
	}
}

func (c *client) refuseUnknown(id []byte, k kind, name string) {
	code := rpc.CodeInvalidParams
	if k == resources {
		code = mcp.CodeLegacyNoResource
	}
	reason := fmt.Sprintf("%.200q is not among the servers' %s; list them again", name, kinds[k].key)
	c.mux.mu.Lock()
	for _, s := range c.mux.servers {
		if k != resources && s.lists == nil && strings.HasPrefix(name, s.entry.Name+"_") {
			reason = c.mux.options.Redact(fmt.Sprintf("server %q: %v", s.entry.Name, cmp.Or(s.unavailable(), s.failure, errStarting)))
		}
	}
	c.mux.mu.Unlock()
	c.refuse(id, code, reason)
}

var errStarting = errors.New("it is still starting; call again shortly")
