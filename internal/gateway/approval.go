package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const (
	// ownPrefix starts the request ids and request states that are toolctl's, not the server's.
	ownPrefix = "toolctl-approval-"
	// questionKey names toolctl's question among a result's inputRequests.
	questionKey = "toolctl_approval"
	// maxQuestions bounds the calls that wait for the user.
	maxQuestions = 256
)

// approver asks the user about calls. It holds the call of a client with a handshake while it asks.
// A stateless client gets the question as a result, and comes back with the answer and a ticket.
type approver struct {
	*link
	Approvals
	name string
	// ctx ends with the connection.
	ctx     context.Context
	end     context.CancelFunc
	storing sync.WaitGroup

	mu sync.Mutex
	// canAsk is what the client declared in its handshake.
	canAsk bool
	// held has the calls that wait here, by their ids.
	held map[string]*heldCall
	// tickets is keyed by requestState.
	tickets map[string]ticket
	issued  int
	// allowed has the stateless calls that the user let through, by their ids, until the server answers.
	allowed map[string]digest
}

type heldCall struct {
	toolCall
	// question is the id of the elicitation, until it is answered.
	question string
}

// ticket is good for one retry of one tool with the same arguments.
type ticket struct {
	call  digest
	order int
	// granted marks a call that the user has allowed, and that now answers the server's own questions.
	granted bool
	// state and responses are what the server is to get.
	state, responses []byte
}

func newApprover(l *link, name string, approvals Approvals) *approver {
	a := &approver{
		link: l, Approvals: approvals, name: name,
		held: map[string]*heldCall{}, tickets: map[string]ticket{}, allowed: map[string]digest{},
	}
	a.ctx, a.end = context.WithCancel(context.Background())
	return a
}

func (a *approver) meet(capabilities []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.canAsk = showsForms(capabilities)
}

// admit returns the message that the server gets now, or nil if the call was answered or is held.
func (a *approver) admit(call toolCall) []byte {
	if state, _ := rpc.Text(call.state); strings.HasPrefix(state, ownPrefix) {
		switch ticket, valid := a.redeem(state, call.digest()); {
		case !valid:
			call = call.resumed(nil, nil)
		case ticket.granted:
			return a.allow(call.resumed(ticket.state, call.responses))
		default:
			decision := decisionIn(rpc.Get(call.responses, questionKey))
			if held := a.hold(call.resumed(ticket.state, ticket.responses), ""); held != nil {
				return a.decide(held, decision)
			}
			return nil
		}
	}
	if !a.Needed(call.tool) {
		return call.message
	}
	a.ask(call)
	return nil
}

func (a *approver) ask(call toolCall) {
	a.mu.Lock()
	canAsk := a.canAsk
	a.mu.Unlock()
	if mcp.IsStateless(call.meta) {
		canAsk = showsForms(rpc.Get(call.meta, mcp.KeyCapabilities))
	}
	switch {
	case !canAsk:
		a.refuse(call, "needs approval, and this agent cannot ask for it; ask the user to run "+a.Command(call.tool))
	case mcp.IsStateless(call.meta):
		state := a.issue(ticket{call: call.digest(), state: bytes.Clone(call.state), responses: bytes.Clone(call.responses)})
		a.toClient(rpc.Response(call.id, fmt.Appendf(nil,
			`{"resultType":"input_required","inputRequests":{%q:{%s}},"requestState":%s}`, questionKey, call.question(a.name), state)))
	default:
		if question := ownPrefix + rand.Text(); a.hold(call, question) != nil {
			a.toClient(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,%s}`, question, call.question(a.name)))
		}
	}
}

// hold keeps a copy of the call, or refuses it and returns nil.
func (a *approver) hold(call toolCall, question string) *heldCall {
	held := &heldCall{question: question, toolCall: toolCall{
		message: bytes.Clone(call.message), id: bytes.Clone(call.id), tool: call.tool,
		arguments: bytes.Clone(call.arguments), meta: bytes.Clone(call.meta),
	}}
	a.mu.Lock()
	full := len(a.held) >= maxQuestions
	if !full {
		a.held[rpc.Key(call.id)] = held
	}
	a.mu.Unlock()
	if full {
		a.refuse(call, fmt.Sprintf("needs approval, and %d calls are waiting for it already; answer those first", maxQuestions))
		return nil
	}
	return held
}

// release ends the holding of a call, and reports false if it was cancelled meanwhile.
func (a *approver) release(held *heldCall) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := rpc.Key(held.id)
	if a.held[key] != held {
		return false
	}
	delete(a.held, key)
	return true
}

// hear takes the client's response to a question, and reports whether the question was toolctl's.
func (a *approver) hear(id, response []byte) bool {
	question, _ := rpc.Text(id)
	if !strings.HasPrefix(question, ownPrefix) {
		return false
	}
	var answered *heldCall
	a.mu.Lock()
	for _, held := range a.held {
		if held.question == question {
			answered, held.question = held, ""
		}
	}
	a.mu.Unlock()
	if answered != nil {
		a.deliver(answered.id, a.decide(answered, decisionIn(rpc.Get(response, "result"))))
	}
	return true
}

// decide acts on the user's choice, and returns the message that the server gets now, if any.
func (a *approver) decide(held *heldCall, decision string) []byte {
	switch {
	case decision == allowAlways:
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.ctx.Err() == nil {
			// The registry may be locked for a while, and other calls go on meanwhile.
			a.storing.Go(func() { a.rememberAndRun(held) })
		}
	case !a.release(held):
	case decision == allowOnce:
		return a.allow(held.toolCall)
	case decision == deny:
		a.refuse(held.toolCall, "was denied by the user")
	default:
		// An agent without a user at hand declines by itself.
		a.refuse(held.toolCall, "was not approved; if the user saw no question, ask them to run "+a.Command(held.tool))
	}
	return nil
}

func (a *approver) rememberAndRun(held *heldCall) {
	if err := a.Remember(a.ctx, held.tool); err != nil {
		note := fmt.Sprintf("tool %q is allowed only once, because the approval could not be stored: %v", held.tool, err)
		a.emit(plugins.Event{Kind: plugins.Stderr, Data: []byte(about(a.name, note))})
	}
	if a.release(held) {
		a.deliver(held.id, a.allow(held.toolCall))
	}
}

func (a *approver) allow(call toolCall) []byte {
	if mcp.IsStateless(call.meta) {
		digest := call.digest()
		a.mu.Lock()
		defer a.mu.Unlock()
		a.allowed[rpc.Key(call.id)] = digest
	}
	return call.message
}

// deliver sends a call whose own Send has returned already.
func (a *approver) deliver(id, message []byte) {
	if message == nil {
		return
	}
	if err := a.server.Send(context.WithoutCancel(a.ctx), message); err != nil {
		a.takeAllowed(id)
		a.emit(plugins.Event{Kind: plugins.Failed, Data: id, Fault: plugins.AsFault(err, plugins.CauseUndelivered)})
	}
}

// refuse answers with a failed result, which agents show to the model, rather than with a protocol error.
func (a *approver) refuse(call toolCall, reason string) {
	result := rpc.ToolResult(true, about(a.name, fmt.Sprintf("tool %q %s", call.tool, reason)))
	if mcp.IsStateless(call.meta) {
		result = rpc.With(result, "resultType", rpc.Quote("complete"))
	}
	a.toClient(rpc.Response(call.id, result))
}

// cancel forgets a call, and reports whether the server never saw it.
func (a *approver) cancel(id []byte) bool {
	a.takeAllowed(id)
	a.mu.Lock()
	held, question := a.held[rpc.Key(id)], ""
	if held != nil {
		delete(a.held, rpc.Key(id))
		question = held.question
	}
	a.mu.Unlock()
	if question != "" {
		a.toClient(rpc.Cancellation(rpc.Quote(question), "the call has ended"))
	}
	return held != nil
}

// close withdraws the open questions.
func (a *approver) close() {
	a.mu.Lock()
	a.end()
	calls := slices.Collect(maps.Values(a.held))
	a.mu.Unlock()
	for _, held := range calls {
		a.cancel(held.id)
	}
}

func (a *approver) takeAllowed(id []byte) (digest, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := rpc.Key(id)
	call, found := a.allowed[key]
	delete(a.allowed, key)
	return call, found
}

// follow carries an approval over to the retry that the server's own input_required result calls for.
func (a *approver) follow(id, response []byte) []byte {
	call, found := a.takeAllowed(id)
	if !found || rpc.String(response, "result", "resultType") != "input_required" {
		return response
	}
	return rpc.Replace(response, "result", func(result []byte) []byte {
		fields, _ := rpc.Fields(result, "requestState")
		return rpc.With(result, "requestState", a.issue(ticket{call: call, granted: true, state: bytes.Clone(fields[0])}))
	})
}

// issue returns the ticket's requestState as JSON. A client need not come back, so the oldest ticket makes room.
func (a *approver) issue(t ticket) []byte {
	state := ownPrefix + rand.Text()
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.tickets) >= maxQuestions {
		delete(a.tickets, slices.MinFunc(slices.Collect(maps.Keys(a.tickets)), func(x, y string) int {
			return a.tickets[x].order - a.tickets[y].order
		}))
	}
	a.issued++
	t.order = a.issued
	a.tickets[state] = t
	return rpc.Quote(state)
}

func (a *approver) redeem(state string, call digest) (ticket, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, found := a.tickets[state]
	delete(a.tickets, state)
	return t, found && t.call == call
}
