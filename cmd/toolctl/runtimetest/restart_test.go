package runtimetest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestRunRestartsALegacyServerOnTheCallAfterACrash(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.ask("logging/setLevel", `"level":"debug"`).succeeds()
	c.ask("resources/subscribe", `"uri":"x://a"`).succeeds()
	c.call("1", "work")
	s.gets("tools/call")
	s.process(1).crash("out of luck")
	c.reply("1").fails("code 3", "out of luck")

	c.callThrough(s, "read")
	s.wantHeard(2, "initialize", "notifications/initialized",
		"logging/setLevel debug", "resources/subscribe x://a", "tools/call read")
	s.heardBy(2)[0].want("params", "{"+handshake(legacy, "test", `{}`)+"}")
	c.wantQuiet()
	c.hangUp()
	c.wantExit(0)
}

func TestRunRestartsAModernServerOnTheCallAfterACrash(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s").speak(modern)
	c := h.start("run", "s")
	c.greet(modern, "test", `{}`)
	const wanted = `{"resourceSubscriptions":["x://a"]}`
	c.send(`"listen"`, "subscriptions/listen", `"notifications":`+wanted)
	s.gets("subscriptions/listen")
	c.call("1", "work")
	s.gets("tools/call")
	s.process(1).crash("out of luck")
	c.reply("1").fails("code 3", "out of luck")

	c.call("2", "read")
	s.gets("tools/call").want("params.name", "read").answer(done)
	c.reply("2").succeeds()
	listen := s.gets("subscriptions/listen").want("params.notifications", wanted)
	const subscription = `"_meta":{"io.modelcontextprotocol/subscriptionId":`
	listen.respond(notification("notifications/resources/updated", `"uri":"x://a",`+subscription+listen.id()+`}`))
	c.gets("notifications/resources/updated").holds("params", subscription+`"listen"}`)
	c.lacks(`"error"`)
	s.lacks("tools/call")
}

func TestHealthFollowsRealUse(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s")
		h.fillCache()
		c := h.connect(v.args...)
		c.callThrough(s, v.tool("work"))
		h.awaitHealth("ready")
		s.process(1).crash("out of luck")
		h.awaitHealth("error")
		c.callThrough(s, v.tool("work"))
		h.awaitHealth("ready")
		s.wantStarts(2)
	})
}

func TestRestartReplacesProcessesUnderTheirClients(t *testing.T) {
	h := newHome(t)
	a := h.addServer("a", `agents = ["codex"]`) // So the gateway has no copy of it.
	b, other := h.addServer("b"), h.addServer("other")
	h.fillCache()
	launched, served := h.connect("run", "a"), h.connect("serve", "--agent", "claude")
	callAll := func() {
		launched.callThrough(a, "work")
		served.callThrough(b, "b_work")
		served.callThrough(other, "other_work")
	}
	callAll()
	h.awaitReport(`#.servers|@flatten|#(state=="running")#|#`, "3", "ps")

	h.toolctl("restart", "a", "b")
	for _, s := range []*server{a, b} {
		s.wantStarts(2)
		old := s.process(1)
		s.await("the old process's exit", func() bool { return old.hasExited })
	}
	callAll()
	a.wantHeard(2, "initialize", "notifications/initialized", "tools/call work")
	b.wantStarts(2)
	other.wantStarts(1)
	launched.wantQuiet()
	served.wantQuiet()
}

const soonIdle = `idle_timeout = "300ms"`

func TestAServerThatWasOnlyReadStopsWhenIdle(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", soonIdle)
		h.fillCache()
		c := h.connect(v.args...)
		c.wantTools(v.tools("work", "read"))
		for start := 1; start <= 2; start++ {
			c.callThrough(s, v.tool("read"))
			s.awaitExit()
			h.awaitState("s", "idle")
			s.wantStarts(start)
		}
		c.wantQuiet()
		h.awaitHealth("ready")
	})
}

func TestAServerWithSomethingToLoseStaysWhenIdle(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(*session, *server, view){
		"another call": func(c *session, s *server, v view) { c.callThrough(s, v.tool("work")) },
		"subscription": func(c *session, _ *server, _ view) {
			c.ask("resources/subscribe", `"uri":"x://a"`).succeeds()
		},
		"open call": func(c *session, s *server, v view) {
			c.call("1", v.tool("read"))
			s.gets("tools/call")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothViews(t, func(h *home, v view) {
				s := h.addServer("s", soonIdle)
				h.fillCache()
				c := h.connect(v.args...)
				use(c, s, v)
				c.callThrough(s, v.tool("read"))
				time.Sleep(1500 * time.Millisecond) // Several idle timeouts.
				c.callThrough(s, v.tool("read"))
				s.wantStarts(1)
			})
		})
	}
}

func TestALateAnswerToAnEndedCopyDoesNotReachTheNext(t *testing.T) {
	const question = `{"jsonrpc":"2.0","id":1,"method":"elicitation/create","params":{"message":"sure?"}}`
	h := newHome(t)
	s := h.addServer("s")
	c := h.start("run", "s")
	c.greet(legacy, "agent", canAsk)
	c.call(`"first"`, "work")
	s.gets("tools/call").respond(question)
	old := c.gets("elicitation/create")
	h.toolctl("restart", "s")
	c.call(`"second"`, "work")
	s.gets("tools/call").respond(question)
	fresh := c.gets("elicitation/create")

	old.answer(`{"action":"accept"}`)
	fresh.answer(`{"action":"decline"}`)
	s.reply("1").want("result.action", "decline")
}

func TestStopReturnsAlthoughTheAgentDoesNotRead(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s")
		command := h.command(v.args...)
		input, err := command.StdinPipe()
		must(h.t, err)
		unread, err := command.StdoutPipe()
		must(h.t, err)
		must(h.t, command.Start())
		defer func() {
			_ = unread.Close()
			_ = command.Wait() // It ends because its agent has left.
		}()
		c := &client{mailbox: newMailbox(h.t), say: func(line string) { _, _ = fmt.Fprintln(input, line) }}
		c.send("0", "initialize", handshake(legacy, "test", `{}`))
		c.say(notification("notifications/initialized", ""))
		c.call("1", v.prefix+"work")
		s.gets("tools/call").answer(`{"content":[],"more":"` + strings.Repeat("x", 1<<20) + `"}`)

		h.toolctl("stop", "s")
		s.awaitExit()
		h.awaitState("s", "stopped")
	})
}
