package era

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"toolctl/internal/wire"
	"toolctl/plugins"
)

const (
	modernVersion = "2026-07-28"
	legacyVersion = "2025-11-25"

	keyVersion      = "io.modelcontextprotocol/protocolVersion"
	keyClientInfo   = "io.modelcontextprotocol/clientInfo"
	keyCapabilities = "io.modelcontextprotocol/clientCapabilities"
	keyLogLevel     = "io.modelcontextprotocol/logLevel"
	keyServerInfo   = "io.modelcontextprotocol/serverInfo"
	keySubscription = "io.modelcontextprotocol/subscriptionId"

	codeLegacyNoResource   = -32002
	codeUnsupportedVersion = -32022

	emptyObject = `{}`
)

// lists has what each era calls a change of a list.
var lists = [...]struct{ capability, filter, notification string }{
	{"tools", "toolsListChanged", "notifications/tools/list_changed"},
	{"prompts", "promptsListChanged", "notifications/prompts/list_changed"},
	{"resources", "resourcesListChanged", "notifications/resources/list_changed"},
}

// reply is a server's response, valid only while it is being handled, or else the fault that took its place.
type reply struct {
	message []byte
	fault   *plugins.Fault
}

func (r reply) result() []byte { return wire.Get(r.message, "result") }

func (r reply) code() int64 { return gjson.GetBytes(wire.Get(r.message, "error"), "code").Int() }

// isRefusal tells a server that has turned the request down from one that could not be reached, or wants a login.
func (r reply) isRefusal() bool {
	if r.fault == nil {
		return r.result() == nil
	}
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity,
		http.StatusInternalServerError, http.StatusNotImplemented,
	}, r.fault.HTTPStatus)
}

// offersModern reports whether a discovery or a refused version names a modern revision.
func (r reply) offersModern() bool {
	versions := wire.Get(r.result(), "supportedVersions")
	if r.code() == codeUnsupportedVersion {
		versions = wire.Get(r.message, "error", "data", "supported")
	}
	return slices.ContainsFunc(gjson.ParseBytes(versions).Array(), func(v gjson.Result) bool { return v.Str >= modernVersion })
}

func text(object []byte, path ...string) string {
	value, _ := wire.Text(wire.Get(object, path...))
	return value
}

func isTrue(object []byte, path ...string) bool { return string(wire.Get(object, path...)) == "true" }

// objectOr returns a copy of the value if it is an object.
func objectOr(value []byte, otherwise string) []byte {
	if bytes.HasPrefix(value, []byte("{")) {
		return bytes.Clone(value)
	}
	return []byte(otherwise)
}

// unnamed stands in for the description of a peer that gave none, since the legacy era requires one.
func unnamed(name string) string {
	return fmt.Sprintf(`{"name":%s,"version":"unknown"}`, wire.Quote(name))
}

func metaOf(message []byte) []byte { return wire.Get(message, "params", "_meta") }

func isStateless(request []byte) bool { return text(metaOf(request), keyVersion) >= modernVersion }

func withID(message, id []byte) []byte {
	return wire.Set(message, id, "id")
}

// withParam leaves the message as it is if the value is nil.
func withParam(message []byte, key string, value []byte) []byte {
	if value == nil {
		return message
	}
	return wire.Set(message, value, "params", key)
}

func callsAny(envelope wire.Envelope, methods ...string) bool {
	return slices.ContainsFunc(methods, envelope.Calls)
}

// mayNeedInput reports whether the modern era lets a server answer the request with questions.
func mayNeedInput(request wire.Envelope) bool {
	return callsAny(request, "tools/call", "prompts/get", "resources/read")
}

// CapabilityFor names what a client must declare to be asked a question, or is empty if there is no such question.
func CapabilityFor(method string) string {
	switch method {
	case "elicitation/create":
		return "elicitation"
	case "sampling/createMessage":
		return "sampling"
	case "roots/list":
		return "roots"
	}
	return ""
}

func failure(id []byte, code int, reason string) []byte {
	return wire.ErrorResponse(id, code, "toolctl: "+reason)
}
