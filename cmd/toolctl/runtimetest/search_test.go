package runtimetest

import (
	"strings"
	"testing"
)

const (
	apple = `{"name":"apple","description":"Peel <one> \u00e9",` +
		`"inputSchema":{"type":"object","maximum":12345678901234567890},"x":1.0}`
	pear = `{"name":"pear","description":"Peel a pear slowly and with great care","inputSchema":{"type":"object"}}`

	resultText = "result.content.0.text"
	approveAll = `approved_tools = ["*"]`
)

func (c *client) search(arguments string) message {
	c.t.Helper()
	return c.ask("tools/call", `"name":"search_tools","arguments":`+arguments)
}

// found is a search's answer with these tools of the server fruit.
func found(tools ...string) string {
	return `{"tools":` + strings.ReplaceAll(batch(tools...), `"name":"`, `"name":"fruit_`) + `}`
}

func TestSearchListsTwoToolsAndFindsTheRestAsTheyChange(t *testing.T) {
	h := newHome(t)
	fruit := h.addServer("fruit", approveAll)
	fruit.offer(apple, pear)
	h.addServer("nuts")
	h.fillCache()
	c := h.connect("serve", "--search")
	c.wantTools(`["search_tools","call_tool"]`)
	c.ask("tools/list", "").holds("result.tools.0.description", "fruit, nuts")
	c.search(`{"query":"peel apples"}`).want(resultText, found(apple, pear))
	c.search(`{"query":"peel pears","limit":1}`).want(resultText, found(pear))
	c.search(`{"query":"plum"}`).holds(resultText, "No tool matches")
	c.stderr.next("--search")
	c.stderr.lacks("--search")

	c.send("1", "tools/call", `"name":"call_tool","arguments":{"name":"fruit_pear"}`)
	call := fruit.gets("tools/call")
	fruit.offer(tool("plum"))
	call.respond(notification(toolsChanged, ""))
	c.gets(toolsChanged)
	c.search(`{"query":"plum pear"}`).want(resultText, found(tool("plum")))
}

func TestSearchPassesCallsAndAllElseUntouched(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", approveAll)
	h.fillCache()
	c := h.connect("serve", "--search")
	const arguments = `{"n": 12345678901234567890,"name":"\u00e9<"}`
	const params = `"_meta":{"progressToken":1.0,"x":1.0},"name":"call_tool",` +
		`"arguments":{"arguments":` + arguments + `,"name":"s_work"}`
	c.send(`"c"`, "tools/call", params)
	call := s.gets("tools/call").want("params.name", "work").want("params.arguments", arguments)
	call.want("params._meta.x", "1.0").respond(progressOf(call))
	c.gets("notifications/progress").want("params.progressToken", "1.0")
	call.answer(oddResult)
	c.reply(`"c"`).want("result", oddResult)

	c.send(`"d"`, "tools/call", params)
	call = s.gets("tools/call")
	c.say(cancellation(`"d"`))
	s.gets("notifications/cancelled").want("params.requestId", call.get("id"))
	c.ask("prompts/list", "").want("result.prompts.#.name", `["s_greet"]`)
}

func TestACancelledSearchIsNotAnswered(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	release := s.holdHandshake()
	c := h.start("serve", "--search")
	c.greet(legacy, patientAgent, `{}`)
	c.send("1", "tools/call", `"name":"search_tools","arguments":{"query":"work"}`)
	c.say(cancellation("1"))
	c.ask("ping", "")
	release()
	c.search(`{"query":"work"}`).holds(resultText, "s_work")
	c.wantQuiet()
	s.lacks("notifications/cancelled")
}

func TestBadSearchCallsReachNoServer(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", approveAll)
	h.fillCache()
	c := h.connect("serve", "--search")
	for _, bad := range []struct{ tool, arguments, path, says string }{
		{"s_work", `{}`, "error.message", "not listed"},
		{"call_tool", `{},"name":"s_work"`, "error.message", "ambiguous"},
		{"call_tool", `null`, resultText, "needs the name"},
		{"call_tool", `{"name":"s_work","arguments":"{}"}`, resultText, "JSON object"},
		{"call_tool", `{"name":"s_work","dryRun":true}`, resultText, "own arguments"},
		{"search_tools", `{"query":" "}`, resultText, "needs a query"},
		{"search_tools", `{"query":"` + strings.Repeat("a", 4097) + `"}`, resultText, "4096 bytes"},
		{"search_tools", `{"query":"a","limit":0}`, resultText, "1 to 50"},
		{"search_tools", `{"query":"a","limit":1e99}`, resultText, "1 to 50"},
	} {
		c.ask("tools/call", `"name":"`+bad.tool+`","arguments":`+bad.arguments).holds(bad.path, bad.says)
	}
	c.say(notification("tools/call", `"name":"s_work"`))
	c.send("1", "tools/call", `"name":"call_tool","arguments":{"name":"s_read"}`)
	s.gets("tools/call").want("params.name", "read")
}
