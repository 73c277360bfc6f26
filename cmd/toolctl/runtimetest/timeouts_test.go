package runtimetest

import (
	"strings"
	"testing"
	"time"
)

func wantAtLeast(t *testing.T, least time.Duration, since time.Time) {
	t.Helper()
	if waited := time.Since(since); waited < least {
		t.Errorf("it took %v, want at least %v", waited, least)
	}
}

func TestAHandshakeHasTheStartupTimeoutAndIsNotCancelled(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", `startup_timeout = "2s"`, `call_timeout = "50ms"`)
	s.holdHandshake()
	c := h.start("run", "s")
	began := time.Now()
	c.ask("initialize", handshake(legacy, "test", `{}`)).fails("startup_timeout of 2s")
	wantAtLeast(t, 2*time.Second, began)
	c.hangUp()
	s.awaitExit()
	s.lacks("notifications/cancelled")
}

func TestACallTimeoutEndsOnlyItsCall(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", `call_timeout = "2s"`).speak(modern)
	c := h.start("run", "s")
	c.greet(modern, "test", `{}`)
	c.send("1", "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	began := time.Now()
	c.call("2", "work")
	slow := s.gets("tools/call")
	c.callThrough(s, "work")
	c.reply("2").fails("call_timeout of 2s")
	wantAtLeast(t, 2*time.Second, began)
	s.gets("notifications/cancelled").want("params.requestId", "2")

	slow.answer(done)
	c.callThrough(s, "work")
	c.next("acknowledged")
	c.lacks("")
	s.wantStarts(1)
}

func TestTheServersQuestionStopsTheClock(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", `call_timeout = "2s"`)
	c := h.start("run", "s")
	c.greet(legacy, "test", canAsk)
	c.call("5", "work")
	s.gets("tools/call").respond(request("5", "elicitation/create", ""))
	question := c.gets("elicitation/create")
	time.Sleep(2500 * time.Millisecond) // The user takes longer than the call may.
	c.lacks(`"error"`)
	question.answer(`{}`)
	s.reply("5").succeeds()
	c.reply("5").fails("call_timeout")
}

func TestACallTimesOutThoughTheServerDoesNotRead(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s", `call_timeout = "2s"`)
	c := h.connect("run", "s")
	s.stopReading(c.client, "work")
	c.ask("tools/call", `"name":"work","arguments":{"text":"`+strings.Repeat("x", 1<<20)+`"}`).fails("call_timeout")
}

// A modern client need not begin with a handshake.
func TestAFirstRequestGetsTheTimeOfTheStartAndItsOwn(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, method, callTimeout string
		// limit is zero if there is none.
		limit time.Duration
	}{
		{"call", "tools/call", `call_timeout = "1s"`, 3 * time.Second},
		{"list", "tools/list", "", 2 * time.Second},
		{"call without a limit", "tools/call", "", 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := newHome(t)
			s := h.addServer("s", `startup_timeout = "2s"`, test.callTimeout).speak(modern)
			s.on(test.method, nil)
			c := h.start("run", "s")
			c.beModern("test", `{}`)
			began := time.Now()
			c.send("1", test.method, `"name":"work"`)
			if test.limit > 0 {
				c.reply("1").fails("_timeout")
				wantAtLeast(t, test.limit, began)
				return
			}
			call := s.gets(test.method)
			time.Sleep(2500 * time.Millisecond) // Longer than the start may take.
			call.answer(done)
			c.reply("1").succeeds()
		})
	}
}
