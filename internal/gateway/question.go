package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
)

// The choices that the user has.
const (
	allowOnce   = "Allow once"
	allowAlways = "Allow always"
	deny        = "Deny"
)

// shownArguments is how many bytes of a call's arguments a question shows.
const shownArguments = 2000

// toolCall is a tools/call request. Its slices are raw JSON, and point into the message.
type toolCall struct {
	message, id, arguments, meta []byte
	tool                         string
	// state and responses are the requestState and inputResponses of a retry.
	state, responses []byte
}

// plainArguments is the same for all spellings of the arguments.
func (c toolCall) plainArguments() string {
	var arguments any
	decoder := json.NewDecoder(bytes.NewReader(c.arguments))
	decoder.UseNumber()
	if decoder.Decode(&arguments) != nil || arguments == nil {
		return "{}"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // It has just been decoded.
	return strings.TrimSpace(text.String())
}

type digest [sha256.Size]byte

func (c toolCall) digest() digest { return sha256.Sum256([]byte(c.tool + "\x00" + c.plainArguments())) }

// resumed returns the call with another requestState and inputResponses.
func (c toolCall) resumed(state, responses []byte) toolCall {
	c.state, c.responses = state, responses
	c.message = rpc.Replace(c.message, "params", func(params []byte) []byte {
		return rpc.With(rpc.With(params, "requestState", state), "inputResponses", responses)
	})
	return c
}

// question returns the method and params members of the elicitation that asks about the call.
func (c toolCall) question(server string) []byte {
	arguments := c.plainArguments()
	if hidden := len(arguments) - shownArguments; hidden > 0 {
		arguments = fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(arguments[:shownArguments], ""), hidden)
	}
	text := fmt.Sprintf("Allow the tool %q of server %q to run?\nArguments: %s", c.tool, server, activity.Printable(arguments, nil))
	return fmt.Appendf(nil, `"method":"elicitation/create","params":{"mode":"form","message":%s,"requestedSchema":`+
		`{"type":"object","properties":{"decision":{"type":"string","title":"Decision","enum":[%q,%q,%q]}},"required":["decision"]}}`,
		rpc.Quote(text), allowOnce, allowAlways, deny)
}

// showsForms reports whether a client with these capabilities can ask. One that names no mode shows forms.
func showsForms(capabilities []byte) bool {
	modes := rpc.Get(capabilities, "elicitation")
	return rpc.IsObject(modes) && (rpc.IsObject(rpc.Get(modes, "form")) || !rpc.IsObject(rpc.Get(modes, "url")))
}

// decisionIn returns the user's choice in an elicitation's result, or nothing if they made none.
func decisionIn(result []byte) string {
	if rpc.String(result, "action") != "accept" {
		return ""
	}
	return rpc.String(result, "content", "decision")
}
