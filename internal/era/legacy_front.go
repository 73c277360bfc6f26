package era

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"time"

	"toolctl/internal/wire"
)

const (
	// maxRounds ends a request whose server never has enough input.
	maxRounds = 64
	// busyWait, times the round, spaces the retries of a server that asks for nothing but another try.
	busyWait = 50 * time.Millisecond
	// callMark stands, in the id of a question, before that of its call.
	callMark = "-for-"
)

// legacyFront shows a modern server to a legacy client.
type legacyFront struct {
	*bridge
	// version, clientInfo and capabilities are from the client's handshake, and greeting is the answer to it.
	version                  string
	clientInfo, capabilities []byte
	greeting                 []byte
	logLevel                 []byte

	// calls has the client's requests that may take several rounds, by the client's ids.
	calls map[string]*rounds
	// questions has what the client is being asked, by the ids of our requests.
	questions map[string]inputRequest
	// watches is keyed by resource URI, and has the one for list changes under allLists.
	watches map[string]*watch
}

// rounds is one request of the client, and the retries made for it.
type rounds struct {
	id, request []byte
	// sentAs is the id of the latest round.
	sentAs           []byte
	count            int
	state, responses []byte
	unanswered       int
}

type inputRequest struct {
	call *rounds
	// key is the server's name for the question.
	key string
}

func newLegacyFront(b *bridge, handshake []byte) *legacyFront {
	return &legacyFront{
		bridge: b, version: LegacyVersion(wire.String(handshake, "protocolVersion")),
		clientInfo:   objectOr(wire.Get(handshake, "clientInfo"), unnamed("toolctl")),
		capabilities: WithoutTasks(wire.Get(handshake, "capabilities")),
		calls:        map[string]*rounds{}, questions: map[string]inputRequest{}, watches: map[string]*watch{},
	}
}

// stamp adds to a request's _meta what the handshake has said once.
func (f *legacyFront) stamp(meta []byte) []byte {
	meta = wire.With(meta, KeyVersion, wire.Quote(FirstModern))
	meta = wire.With(wire.With(meta, KeyClientInfo, f.clientInfo), KeyCapabilities, f.capabilities)
	return wire.With(meta, keyLogLevel, f.logLevel)
}

func (f *legacyFront) stamped(request []byte) []byte {
	params := wire.Get(request, "params")
	if !wire.IsObject(params) {
		return withParam(request, "_meta", f.stamp(nil))
	}
	meta := wire.Get(params, "_meta")
	edit := wire.Swap(meta, f.stamp(meta))
	if meta == nil {
		edit = wire.Extend(params, append([]byte(`"_meta":`), f.stamp(nil)...))
	}
	return wire.Patch(wire.Spare(request), request, edit)
}

// welcome turns a discovery's result into that of the handshake.
func (f *legacyFront) welcome(discovery []byte) []byte {
	f.greeting = wire.Without(discovery, "supportedVersions", "resultType", "ttlMs", "cacheScope")
	f.greeting = wire.With(f.greeting, "protocolVersion", wire.Quote(f.version))
	f.greeting = wire.With(f.greeting, "capabilities", WithoutTasks(wire.Get(discovery, "capabilities")))
	f.greeting = wire.With(f.greeting, "serverInfo", objectOr(wire.Get(discovery, "_meta", keyServerInfo), unnamed(f.target.Name)))
	return f.greeting
}

func (f *legacyFront) fromClient(message []byte, envelope wire.Envelope) {
	switch id := envelope.ID; {
	case envelope.IsResponse():
		f.hear(id, message)
	case envelope.Calls("notifications/initialized"):
		f.watchLists()
	case envelope.Calls("notifications/roots/list_changed"):
		// A modern server asks for the roots whenever it needs them.
	case envelope.Calls("notifications/cancelled") && f.calls[wire.Key(wire.CancelledID(message))] != nil:
		call := f.calls[wire.Key(wire.CancelledID(message))]
		f.withdraw(call.sentAs, wire.String(message, "params", "reason"))
		f.finish(call)
	case !envelope.IsRequest():
		f.toServer(bytes.Clone(message))
	case envelope.Calls("initialize"):
		f.toClient(wire.Response(id, f.greeting))
	case envelope.Calls("ping"):
		f.toClient(wire.Response(id, []byte(emptyObject)))
	case envelope.Calls("logging/setLevel"):
		if Severity(wire.String(message, "params", "level")) < 0 {
			f.toClient(failure(id, wire.CodeInvalidParams, "level must be a log level from debug to emergency"))
			return
		}
		f.logLevel = bytes.Clone(wire.Get(message, "params", "level"))
		f.toClient(wire.Response(id, []byte(emptyObject)))
	case envelope.Calls("resources/subscribe"):
		f.subscribe(bytes.Clone(id), wire.String(message, "params", "uri"))
	case envelope.Calls("resources/unsubscribe"):
		f.unsubscribe(wire.String(message, "params", "uri"))
		f.toClient(wire.Response(id, []byte(emptyObject)))
	case MayNeedInput(envelope):
		call := &rounds{id: bytes.Clone(id), request: f.stamped(message)}
		f.calls[wire.Key(id)] = call
		f.attempt(call)
	default:
		f.toServer(f.stamped(message))
	}
}

func (f *legacyFront) attempt(call *rounds) {
	request := call.request
	if call.sentAs = call.id; call.count > 0 {
		call.sentAs = f.newID()
		request = wire.Set(withParam(withParam(request, "requestState", call.state), "inputResponses", call.responses), call.sentAs, "id")
	}
	call.count++
	f.await(call.sentAs, request, func(answer reply) {
		if result := answer.result(); wire.String(result, "resultType") == "input_required" {
			f.gather(call, result)
			return
		}
		f.finish(call)
		f.recycle(call.request)
		f.relay(call.id, answer)
	})
}

// gather puts a round's questions to the client.
func (f *legacyFront) gather(call *rounds, result []byte) {
	if call.count >= maxRounds {
		f.abort(call, fmt.Sprintf("the server still wants more input after %d rounds", maxRounds))
		return
	}
	call.state, call.responses = bytes.Clone(wire.Get(result, "requestState")), nil
	for key, question := range wire.Members(wire.Get(result, "inputRequests")) {
		method, params := wire.String(question, "method"), wire.Get(question, "params")
		if capability := CapabilityFor(method); capability == "" || wire.Get(f.capabilities, capability) == nil {
			f.abort(call, fmt.Sprintf("the server needs an answer to %.80q, which this client does not support", method))
			return
		}
		id := wire.Quote(wire.String(f.newID()) + callMark + url.QueryEscape(string(call.id)))
		if wire.String(params, "mode") == "url" && wire.Get(params, "elicitationId") == nil {
			params = wire.With(params, "elicitationId", id)
		}
		f.questions[wire.Key(id)] = inputRequest{call, key}
		call.unanswered++
		f.toClient(wire.Request(id, method, params))
	}
	if call.unanswered == 0 {
		f.after(time.Duration(call.count)*busyWait, func() {
			if f.calls[wire.Key(call.id)] == call {
				f.attempt(call)
			}
		})
	}
}

// CallBehind returns the id of the client's request that a modern server's question belongs to.
// It is empty for a legacy server's question, which does not say.
func CallBehind(question []byte) []byte {
	_, escaped, _ := strings.Cut(wire.String(question), callMark)
	id, _ := url.QueryUnescape(escaped)
	return []byte(id)
}

func (f *legacyFront) hear(id, response []byte) {
	question, found := f.questions[wire.Key(id)]
	if !found {
		if !f.owns(id) {
			f.toServer(bytes.Clone(response))
		}
		return
	}
	delete(f.questions, wire.Key(id))
	call, result := question.call, wire.Get(response, "result")
	if result == nil {
		// The modern era has no way to tell the server of an error.
		f.abort(call, "the client did not answer the server's question: "+wire.String(response, "error", "message"))
		return
	}
	call.responses = wire.Set(call.responses, result, question.key)
	if call.unanswered--; call.unanswered == 0 {
		f.attempt(call)
	}
}

func (f *legacyFront) abort(call *rounds, reason string) {
	f.finish(call)
	f.toClient(failure(call.id, wire.CodeInternalError, reason))
}

// finish forgets a call, and withdraws its open questions.
func (f *legacyFront) finish(call *rounds) {
	delete(f.calls, wire.Key(call.id))
	for id, question := range f.questions {
		if question.call == call {
			delete(f.questions, id)
			f.toClient(wire.Cancellation([]byte(id), "the call has ended"))
		}
	}
}

func (f *legacyFront) fromServer(message []byte, envelope wire.Envelope) {
	switch {
	case envelope.Calls("notifications/subscriptions/acknowledged"):
		f.acknowledged(wire.Get(metaOf(message), keySubscription), wire.Get(message, "params", "notifications"))
	case envelope.Calls("notifications/cancelled") && f.awaited[wire.Key(wire.CancelledID(message))] != nil:
		id := wire.CancelledID(message)
		f.settle(id, reply{message: failure(id, wire.CodeInternalError, "the server cancelled the request")})
	default:
		f.toClient(message)
	}
}
