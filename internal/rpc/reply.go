package rpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"
)

// The JSON-RPC error codes that toolctl itself answers with.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternalError  = -32603
)

// ErrorResponse builds the error response to a request. An id that is nil or is not JSON becomes null.
func ErrorResponse(id []byte, code int, message string) []byte {
	if !json.Valid(id) {
		id = []byte("null")
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, Quote(message))
}

// Request builds a request, or a notification if the id is nil. The raw params may be nil.
func Request(id []byte, method string, params []byte) []byte {
	message := []byte(`{"jsonrpc":"2.0"`)
	if id != nil {
		message = append(append(message, `,"id":`...), id...)
	}
	message = append(append(message, `,"method":`...), Quote(method)...)
	if params != nil {
		message = append(append(message, `,"params":`...), params...)
	}
	return append(message, '}')
}

// Response builds the response that carries a raw result.
func Response(id, result []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// ToolResult builds the result of a tool call that has only texts to show.
func ToolResult(isError bool, texts ...string) []byte {
	blocks := make([][]byte, len(texts))
	for i, text := range texts {
		blocks[i] = fmt.Appendf(nil, `{"type":"text","text":%s}`, Quote(text))
	}
	return fmt.Appendf(nil, `{"content":%s,"isError":%t}`, Array(blocks), isError)
}

// Cancellation builds the notification that withdraws a request.
func Cancellation(id []byte, reason string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s,"reason":%s}}`, id, Quote(reason))
}

// Key is the same for all spellings of an id, such as 1 and 1.0: a peer decodes an id and writes it its own way.
func Key(id []byte) string {
	switch {
	case bytes.IndexByte(id, '\\') >= 0:
		return `"` + gjson.ParseBytes(id).Str + `"`
	case bytes.ContainsAny(id, ".eE"):
		if number, err := strconv.ParseFloat(string(id), 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return string(id)
}

// CancelledID returns the raw id of the request that a notifications/cancelled message names.
func CancelledID(message []byte) []byte {
	return []byte(gjson.GetBytes(message, "params.requestId").Raw)
}
