package mcp

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const emptyObject = `{}`

// reply is a server's response, valid only while it is being handled, or else the fault that took its place.
type reply struct {
	message []byte
	fault   *plugins.Fault
}

func (r reply) result() []byte { return rpc.Get(r.message, "result") }

func (r reply) code() int64 { return gjson.GetBytes(rpc.Get(r.message, "error"), "code").Int() }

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
	versions := rpc.Get(r.result(), "supportedVersions")
	if r.code() == CodeUnsupportedVersion {
		versions = rpc.Get(r.message, "error", "data", "supported")
	}
	return slices.ContainsFunc(gjson.ParseBytes(versions).Array(), func(v gjson.Result) bool { return v.Str >= FirstModern })
}

func isTrue(object []byte, path ...string) bool { return string(rpc.Get(object, path...)) == "true" }

// objectOr returns a copy of the value if it is an object.
func objectOr(value []byte, otherwise string) []byte {
	if rpc.IsObject(value) {
		return bytes.Clone(value)
	}
	return []byte(otherwise)
}

// unnamed stands in for the description of a peer that gave none, since the legacy era requires one.
func unnamed(name string) string {
	return fmt.Sprintf(`{"name":%s,"version":"unknown"}`, rpc.Quote(name))
}

func metaOf(message []byte) []byte { return rpc.Get(message, "params", "_meta") }

// withParam leaves the message as it is if the value is nil.
func withParam(message []byte, key string, value []byte) []byte {
	if value == nil {
		return message
	}
	return rpc.Set(message, value, "params", key)
}

func callsAny(envelope rpc.Envelope, methods ...string) bool {
	return slices.ContainsFunc(methods, envelope.Calls)
}

func failure(id []byte, code int, reason string) []byte {
	return rpc.ErrorResponse(id, code, "toolctl: "+reason)
}
