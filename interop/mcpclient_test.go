//go:build interop

package interop

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"toolctl/internal/testkit"
)

const (
	legacyEra = "2025-11-25"
	modernEra = "2026-07-28"
	metaKey   = "io.modelcontextprotocol/"
)

var (
	clientInfo         = object{"name": "interop", "version": "1"}
	clientCapabilities = object{"roots": object{"listChanged": true}, "sampling": object{}, "elicitation": object{"form": object{}, "url": object{}}}
)

// mcpClient is a client of either era that keeps messages raw, where the SDK's would tidy them.
// It answers requests for roots, sampling and elicitation.
type mcpClient struct {
	*agentRPC
	hangUp func()
	era    string
	// prefix is what the other end puts before the name of a tool or a prompt.
	prefix   string
	root     string
	logLevel string
	// heard has every message that was not an awaited reply, and asked every question that was answered.
	heard, asked []gjson.Result
}

// dialMCP opens a session. Defer its hangUp.
func dialMCP(t *testing.T, home *testkit.Home, era, program string, args ...string) *mcpClient {
	t.Helper()
	rpc, hangUp := dialAgent(t, home, byLine, program, args...)
	c := &mcpClient{agentRPC: rpc, hangUp: hangUp, era: era, root: "file://" + home.Project}
	if era == modernEra {
		c.result("server/discover", object{})
		return c
	}
	c.result("initialize", object{"protocolVersion": era, "capabilities": clientCapabilities, "clientInfo": clientInfo})
	c.send(object{"method": "notifications/initialized"})
	return c
}

// begin sends a request and returns its id.
func (c *mcpClient) begin(method string, params object) int64 {
	params = maps.Clone(params)
	if c.era == modernEra {
		meta := object{metaKey + "protocolVersion": c.era, metaKey + "clientCapabilities": clientCapabilities, metaKey + "clientInfo": clientInfo}
		if c.logLevel != "" {
			meta[metaKey+"logLevel"] = c.logLevel
		}
		given, _ := params["_meta"].(object)
		maps.Copy(meta, given)
		params["_meta"] = meta
	}
	c.lastID++
	c.send(object{"id": c.lastID, "method": method, "params": params})
	return c.lastID
}

// await takes the first message that matches, reading on until there is one.
func (c *mcpClient) await(what string, matches func(gjson.Result) bool) gjson.Result {
	c.t.Helper()
	for {
		if i := slices.IndexFunc(c.heard, matches); i >= 0 {
			message := c.heard[i]
			c.heard = slices.Delete(c.heard, i, i+1)
			return message
		}
		line, err := c.framing.read(c.out)
		if err != nil {
			c.t.Fatalf("waiting for %s: %v; heard %.300s", what, err, c.heard)
		}
		message := gjson.ParseBytes(line)
		if id := message.Get("id"); id.Exists() && message.Get("method").Exists() {
			if c.era == modernEra {
				c.t.Errorf("a stateless client was sent a request: %s", line)
			}
			c.send(object{"id": id.Value(), "result": c.answer(message)})
			continue
		}
		c.heard = append(c.heard, message)
	}
}

func isReplyTo(id int64) func(gjson.Result) bool {
	return func(message gjson.Result) bool { return message.Get("id").Int() == id }
}

func isNotice(method string) func(gjson.Result) bool {
	return func(message gjson.Result) bool { return message.Get("method").Str == "notifications/"+method }
}

// notice returns the parameters of the next notification of a kind.
func (c *mcpClient) notice(method string) gjson.Result {
	c.t.Helper()
	return c.await(method, isNotice(method)).Get("params")
}

// reply returns the final reply to a request, be it a result or an error.
func (c *mcpClient) reply(method string, params object) gjson.Result {
	c.t.Helper()
	for {
		reply := c.await(fmt.Sprint(method, params), isReplyTo(c.begin(method, params)))
		if reply.Get("result.resultType").Str != "input_required" {
			return reply
		}
		responses := object{}
		for key, question := range reply.Get("result.inputRequests").Map() {
			responses[key] = c.answer(question)
		}
		params = maps.Clone(params)
		params["inputResponses"], params["requestState"] = responses, reply.Get("result.requestState").Str
	}
}

func (c *mcpClient) result(method string, params object) gjson.Result {
	c.t.Helper()
	reply := c.reply(method, params)
	if !reply.Get("result").Exists() {
		c.t.Fatalf("%s %v: %s", method, params, reply.Raw)
	}
	return reply.Get("result")
}

func (c *mcpClient) toolCall(name string, arguments object) object {
	return object{"name": c.prefix + name, "arguments": arguments}
}

func (c *mcpClient) toolNames() []string {
	c.t.Helper()
	return texts(c.result("tools/list", object{}).Get("tools.#.name"))
}

func (c *mcpClient) answer(question gjson.Result) object {
	c.asked = append(c.asked, question)
	switch method := question.Get("method").Str; {
	case method == "roots/list":
		return object{"roots": []object{{"uri": c.root, "name": "the project"}}}
	case method == "sampling/createMessage":
		return object{"role": "assistant", "model": "none", "content": object{"type": "text", "text": "a canned answer"}}
	case question.Get("params.mode").Str == "url":
		return object{"action": "accept"}
	case method == "elicitation/create":
		return object{"action": "accept", "content": object{"name": "Zoë", "check": true, "integer": 7}}
	default:
		return object{}
	}
}
