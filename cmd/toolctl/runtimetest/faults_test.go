package runtimetest

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// latin1Tool has a byte that is not UTF-8, for which some agents drop the whole message.
const latin1Tool = `{"name":"work","description":"caf` + "\xe9" + ` au lait","inputSchema":{"type":"object"}}`

func (m message) wantUTF8() message {
	m.t.Helper()
	if !utf8.ValidString(m.text) {
		m.t.Fatalf("%q is not UTF-8", m.text)
	}
	return m
}

func TestWhatReachesAnAgentIsUTF8(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s")
		s.offer(latin1Tool, readTool)
		// The first list comes from the server, and the second from the cache.
		for range 2 {
			c := h.connect(v.args...)
			c.awaitTools(v.tools("work", "read")).wantUTF8().holds("result.tools.0.description", "caf", " au lait")
			c.call("1", v.tool("work"))
			s.gets("tools/call").answer(`{"content":[{"type":"text","text":"é` + "\xff" + `!"}]}`)
			c.reply("1").wantUTF8().holds(resultText, "é", "!")
			c.end()
		}
	})
}

func TestDoctorWarnsOfAListThatIsNotUTF8(t *testing.T) {
	h := newHome(t)
	h.addServer("s").offer(latin1Tool)
	if report := h.toolctl("doctor"); !strings.Contains(report, "UTF-8") {
		t.Fatalf("doctor says:\n%s", report)
	}
	h.awaitHealth("warning")
}

func TestAnErrorWithoutAnIDFailsTheOneOpenCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s")
		h.fillCache()
		c := h.connect(v.args...)
		c.callThrough(s, v.tool("work"))
		time.Sleep(500 * time.Millisecond) // The lists that toolctl reads after a start are open requests too.
		c.call("1", v.tool("work"))
		s.gets("tools/call").respond(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"cannot read that"}}`)
		c.reply("1").fails("cannot read that")
		c.callThrough(s, v.tool("work"))
		s.wantStarts(1)
	})
}

func TestAStalledServersOpenCallsLeaveRoomForOthers(t *testing.T) {
	h := newHome(t)
	healthy := h.addServer("healthy")
	h.addServer("stalled")
	h.fillCache()
	c := h.connect("serve")
	for id := range 4100 {
		c.call(fmt.Sprint(id), "stalled_work")
	}
	healthy.tellToken()
	c.use("healthy_work").succeeds()
	c.reply("4099").fails()
}

func TestAReplyThatIsTooLargeFailsOnlyItsCall(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.call("1", "work")
	open := s.gets("tools/call")
	c.call("2", "work")
	s.gets("tools/call").answer(`{"text":"` + strings.Repeat("x", messageLimit+1<<20) + `"}`)
	c.reply("2").fails("64 MiB")
	open.answer(done)
	c.reply("1").succeeds()
	c.callThrough(s, "work")
	s.wantStarts(1)
}
