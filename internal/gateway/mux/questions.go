package mux

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
)

const (
	// maxQuestions bounds one server's open requests to one client.
	maxQuestions = 256
	// afterlife is how long a server is taken to work on a call that was cancelled or has timed out.
	afterlife = 30 * time.Second
)

// audience is whom a process has served. A legacy server's request does not say which call it belongs to.
type audience struct {
	first    *client
	isShared bool
	// hasStateless says that a client without a connection may still depend on the process.
	hasStateless bool
	// quitters has the clients that left a call unanswered, and when.
	quitters map[*client]time.Time
}

func (a *audience) add(c *client) {
	if a.first == nil {
		a.first = c
	}
	a.isShared, a.hasStateless = a.isShared || c != a.first, a.hasStateless || c.isStateless
}

func (a *audience) abandoned(c *client) {
	if a.quitters == nil {
		a.quitters = map[*client]time.Time{}
	}
	a.forget()
	a.quitters[c] = time.Now()
}

func (a *audience) forget() {
	for c, at := range a.quitters {
		if time.Since(at) > afterlife {
			delete(a.quitters, c)
		}
	}
}

// processFor starts the server for a client. A process that lacks one of the client's capabilities is replaced,
// unless another client may still depend on it. It needs the lock.
func (s *server) processFor(c *client) *process {
	if p := s.process; p != nil && c.used[s.entry.Name] != p && (!p.wanted || len(s.mux.clients) == 1 && !p.audience.hasStateless) {
		for _, capability := range []string{"elicitation", "sampling", "roots"} {
			if rpc.Get(c.capabilities, capability) != nil && rpc.Get(p.capabilities, capability) == nil {
				s.halt(errors.New("it is being restarted for another agent"))
				break
			}
		}
	}
	p := s.start(c)
	p.audience.add(c)
	c.used[s.entry.Name] = p
	return p
}

// addressee returns the only client that a message of the server can be meant for, or nil. It needs the lock.
func (p *process) addressee() *client {
	only := p.audience.first
	if p.audience.isShared {
		only = nil
		for _, c := range p.mux.calls {
			if c.process == p && c.sent && c.client != nil {
				if only != nil && only != c.client {
					return nil
				}
				only = c.client
			}
		}
		for _, t := range p.tasks {
			if !t.isOver {
				if only != nil && only != t.client {
					return nil
				}
				only = t.client
			}
		}
		p.audience.forget()
		for c := range p.audience.quitters {
			if c != only {
				return nil
			}
		}
	}
	if !p.mux.clients[only] {
		return nil
	}
	return only
}

// question is a request that a client has yet to answer: a server's, or that of a lane for approval.
type question struct {
	process *process
	lane    *lane
	// id and token are the asker's.
	id, token []byte
}

func (q *question) reply(message []byte) {
	if q.lane != nil {
		q.lane.send(message)
	} else {
		q.process.send(message)
	}
}

func (p *process) relayQuestion(message []byte, envelope rpc.Envelope) {
	method := rpc.String(message, "method")
	if method == "ping" {
		p.send(rpc.Response(envelope.ID, []byte(emptyObject)))
		return
	}
	token := rpc.Get(message, "params", "_meta", "progressToken")
	id, code, refusal := p.mux.newID(), rpc.CodeInternalError, ""
	message = rpc.Patch(nil, message, rpc.Swap(envelope.ID, id), rpc.Swap(token, id))
	taskID := rpc.String(message, "params", "_meta", relatedTask, "taskId")
	message = p.withShownTask(message, "params", "_meta", relatedTask, "taskId")
	cause := p.callOf(mcp.CallBehind(envelope.ID))
	p.mux.mu.Lock()
	c := p.addresseeOf(taskID)
	if cause != nil {
		c = cause.client
	}
	switch capability := mcp.CapabilityFor(method); {
	case c == nil:
		refusal = "several agents share this server, and it is not clear which one is asked"
	case capability == "" || rpc.Get(c.capabilities, capability) == nil:
		code, refusal = rpc.CodeMethodNotFound, fmt.Sprintf("the agent does not support %.80q", method)
	case c.openQuestions(p) >= maxQuestions:
		refusal = fmt.Sprintf("%d requests are waiting for the agent already", maxQuestions)
	default:
		c.questions[string(id)] = &question{process: p, id: bytes.Clone(envelope.ID), token: bytes.Clone(token)}
		if !c.isInitialized {
			c.early, message = append(c.early, message), nil
		}
	}
	p.mux.mu.Unlock()
	if refusal != "" {
		p.send(rpc.ErrorResponse(envelope.ID, code, "toolctl: "+refusal))
	} else if message != nil {
		c.emit(message)
	}
}

func (c *client) openQuestions(p *process) (count int) {
	for _, q := range c.questions {
		if q.process == p {
			count++
		}
	}
	return count
}

func (p *process) withdrawQuestions(fits func(*question) bool) {
	withdrawn := map[string]*client{}
	p.mux.mu.Lock()
	for c := range p.mux.clients {
		for id, q := range c.questions {
			if q.process == p && fits(q) {
				delete(c.questions, id)
				withdrawn[id] = c
			}
		}
	}
	p.mux.mu.Unlock()
	for id, c := range withdrawn {
		c.emit(rpc.Cancellation([]byte(id), "the server no longer waits for the answer"))
	}
}

// hear passes the client's response to whoever asked. A client can answer only its own questions.
func (c *client) hear(response, id []byte, isValid bool) {
	c.mux.mu.Lock()
	q := c.questions[rpc.Key(id)]
	delete(c.questions, rpc.Key(id))
	related, _ := c.ownTask(rpc.Get(response, "result", "_meta", relatedTask, "taskId"))
	c.mux.mu.Unlock()
	switch {
	case q == nil:
	case isValid:
		q.reply(rpc.Patch(nil, response, rpc.Swap(id, q.id), related))
	default:
		q.reply(rpc.ErrorResponse(q.id, rpc.CodeInternalError, "toolctl: the agent's answer is not valid JSON"))
	}
}
