package runtimetest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const toolsChanged = "notifications/tools/list_changed"

func TestServeStartsACachedServerOnItsFirstCallAndBytesCross(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	s.offer(workTool)
	h.fillCache()
	c := h.connect("serve")
	c.ask("tools/list", "").want("result.tools", batch(tool("s_work")))
	h.awaitState("s", "idle")
	s.wantStarts(0)

	c.say(`{"params":{"_meta":{"progressToken":"p"},"arguments":` + oddResult +
		`,"name":"s_work"},"method":"tools/call","id":"x","jsonrpc":"2.0"}`)
	call := s.gets("tools/call").want("params.name", "work").want("params.arguments", oddResult)
	call.respond(progressOf(call))
	c.gets("notifications/progress").want("params.progressToken", "p")
	call.answer(oddResult)
	c.reply(`"x"`).want("result", oddResult)

	c.call("2", "s_work")
	call = s.gets("tools/call")
	c.say(cancellation("2"))
	s.gets("notifications/cancelled").want("params.requestId", call.get("id"))
	h.awaitReport("#.[tool,outcome]", `[["work","ok"],["work","cancelled"]]`, "activity")
}

func progressOf(call message) string {
	token := gjson.Get(call.text, "params._meta.progressToken").Raw
	return notification("notifications/progress", `"progressToken":`+token+`,"progress":1`)
}

func TestServeKeepsOneFailureToItsServer(t *testing.T) {
	h := newHome(t)
	good, bad, slow := h.addServer("good"), h.addServer("bad"), h.addServer("slow")
	h.fillCache()
	slow.holdHandshake()
	c := h.connect("serve")
	c.call("1", "slow_work")
	c.call("2", "good_work")
	c.call("3", "bad_work")
	open, doomed := good.gets("tools/call"), bad.gets("tools/call")
	if open.id() != doomed.id() {
		doomed.respond(response(open.id(), `{"forged":true}`))
	}
	doomed.answer(`{"a":tru}`)
	c.reply("3").fails()

	c.call("4", "bad_work")
	bad.gets("tools/call")
	bad.process(1).crash("out of luck")
	c.reply("4").want("error.code", "-32603").fails(`server "bad"`, "code 3")
	c.send("5", "tools/call", `"name":"good_work","arguments":{,}`)
	c.next(`"error"`).holds("error.code", "-32")
	c.call("2", "good_work")
	c.reply("2").fails("still open")
	open.answer(done)
	c.reply("2").want("result", done)

	c.call("6", "bad_read")
	bad.gets("tools/call").want("params.name", "read")
	good.lacks("tools/call")
	c.wantQuiet()
}

func TestServeObeysOrdersAndChangedDefinitions(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	h.fillCache()
	c := h.connect("serve")
	c.wantTools(`["s_work","s_read"]`)
	h.awaitState("s", "idle")
	h.toolctl("stop", "s")
	c.gets(toolsChanged)
	c.wantTools(`[]`)
	c.use("s_work").fails("toolctl start s")
	h.toolctl("start", "s")
	c.gets(toolsChanged)

	// The other server's arrival shows that the harmless edit has been read.
	c.call("1", "s_work")
	call := s.gets("tools/call")
	s.settings = []string{`description = "harmless"`}
	h.addServer("other").process(1)
	call.answer(done)
	c.reply("1").succeeds()
	s.wantStarts(1)

	c.call("2", "s_work")
	s.gets("tools/call")
	s.configure(`env = { TOKEN = "new" }`)
	c.reply("2").fails("changed")
	c.awaitTools(`["other_work","other_read","s_work","s_read"]`)
	c.callThrough(s, "s_work")
	s.wantToken(2, "new")
}

func (s *server) wantToken(n int, want string) {
	s.t.Helper()
	if got := s.process(n).token; got != want {
		s.t.Fatalf("process %d has the token %q, want %q", n, got, want)
	}
}

func TestServeGivesLegalUniqueAndStableNames(t *testing.T) {
	h := newHome(t)
	long := strings.Repeat("n", 80)
	a := h.addServer("a")
	own := []string{"b_c", "b.c", "b/c", "é", long + "1", long + "2"}
	var tools []string
	for _, name := range own {
		tools = append(tools, tool(name))
	}
	a.offer(tools...)
	h.addServer("a_b").offer(tool("c"))
	h.fillCache()
	list := func(c *session) []string {
		var names []string
		for _, name := range gjson.Get(c.ask("tools/list", "").text, "result.tools.#.name").Array() {
			names = append(names, name.Str)
		}
		return names
	}
	c := h.connect("serve")
	names := list(c)
	if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) != len(own)+1 {
		t.Fatalf("listed %q", names)
	}
	legal := regexp.MustCompile(`^[A-Za-z0-9_-]{1,50}$`)
	for i, name := range names {
		if !legal.MatchString(name) {
			t.Errorf("%q is no legal name", name)
		}
		if i < len(own) {
			c.call(c.newID(), name)
			a.gets("tools/call").want("params.name", own[i])
		}
	}

	h.servers = h.servers[:1]
	a.offer(tools[2:]...)
	h.saveServers()
	c.end()
	h.fillCache()
	if got := list(h.connect("serve")); !slices.Equal(got, names[2:len(own)]) {
		t.Errorf("without the other tools, %q are named %q", names[2:len(own)], got)
	}
}

// Buffers are reused by every layer and for every client.
func TestLargeCallsKeepTheirBytesInEveryPairingOfEras(t *testing.T) {
	h := newHome(t)
	for i, era := range eras {
		h.addServer(fmt.Sprint("s", i)).speak(era).on("tools/call", func(_ *process, call message) {
			call.answer(call.get("params.arguments"))
		})
	}
	h.fillCache()
	g := h.serveHTTP()
	piped := h.connect("serve")
	clients := []*client{piped.client, g.join(legacy, `{}`), g.join(modern, `{}`), g.join(modern, `{}`)}
	const callsAtOnce = 4
	for round := range 5 {
		text := func(client, id int) string { return strings.Repeat(fmt.Sprint(client, id), 20_000+500*round) }
		for i, c := range clients {
			for id := range callsAtOnce {
				params := fmt.Sprintf(`"name":"s%d_work","arguments":{"text":%q}`, id%2, text(i, id))
				c.send(fmt.Sprint(id), "tools/call", params)
			}
		}
		for i, c := range clients {
			for id := range callsAtOnce {
				c.reply(fmt.Sprint(id)).want("result.text", text(i, id))
			}
		}
	}
}
