package runtimetest

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// oddResult changes if it is decoded and encoded again.
const oddResult = `{"n":9007199254740993, "z":1.0,"a":"\u00e9<"}`

// messageLimit is the documented size of the largest message.
const messageLimit = 64 << 20

func TestRunWaitsForRepliesAfterTheInputHasEnded(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.call("1", "work")
	c.call("2", "work")
	c.hangUp()
	s.gets("tools/call")
	late := s.gets("tools/call")
	time.Sleep(time.Second) // A server that was not waited for would be gone by now.
	late.answer(done)
	c.reply("2").succeeds()
	c.reply("1").fails("did not answer within 10s")
	c.wantExit(1)
}

func TestRunGivesTheAgentOnlyProtocolAndCleansTheLog(t *testing.T) {
	h := newHome(t)
	h.storeSecret(secret)
	s := h.addServer("s", withSecret)
	c := h.start("run", "s")
	c.say("\uFEFF" + request("1.0", "initialize", handshake(legacy, "test", `{}`)))
	c.next("serverInfo")
	c.call("2.0", "work")
	s.gets("tools/call")
	s.process(1).do(order{Stdout: "banner hunter2\n", Stderr: "log hun\033[1mter2\a\n"})
	s.process(1).say(response("2", oddResult))
	c.reply("2").want("result", oddResult)
	c.hangUp()
	c.wantExit(0)
	c.lacks("")
	c.stderr.lacks("\a")
	c.stderr.next("banner ***")
	c.stderr.next("log ***")
}

func TestRunPassesMessagesUnchangedBothWays(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	s.gets("notifications/initialized")
	p := s.process(1)
	for _, line := range []string{
		`{"params":` + oddResult + `, "method":"odd/one","id":1,"jsonrpc":"2.0"}`,
		`{"result":` + oddResult + `,"jsonrpc":"2.0", "id":1}`,
		batch(request("2", "odd/two", ""), request(`"3"`, "odd/three", "")),
		batch(response("2", oddResult), response(`"3"`, oddResult)),
		notification("odd/large", `"text":"`+strings.Repeat(`é\"`, 1<<20)+`"`),
	} {
		isLine := func(m message) bool { return m.text == line }
		c.say(line)
		s.take("the client's line", isLine)
		p.say(line)
		c.take("the server's line", isLine)
	}
	c.hangUp()
	c.wantExit(0)
}

func TestRunAnswersEveryOpenRequestOfAServerThatDies(t *testing.T) {
	h := newHome(t)
	h.storeSecret(secret)
	s := h.addServer("s", withSecret)
	c := h.connect("run", "s")
	c.call(`"a"`, "work")
	c.say(batch(request("9007199254740993", "tools/call", `"name":"read"`)))
	s.next(`"read"`)
	s.process(1).crash("bad key " + secret)
	for _, id := range []string{`"a"`, "9007199254740993"} {
		c.reply(id).fails(`server "s"`, "code 3", "bad key ***")
	}
}

// An agent hides the error of its probe, so the initialize that follows must hear the cause too.
func TestRunKeepsAnEarlyFailureForTheHandshake(t *testing.T) {
	t.Parallel()
	for cause, breakIt := range map[string]func(*server){
		"code 3": func(s *server) {
			s.on("server/discover", crashing)
			s.on("initialize", crashing)
		},
		"not found in PATH": func(s *server) {
			s.program = "no-such-server"
			s.configure()
		},
		"toolctl secret set token": func(s *server) { s.configure(withSecret) },
	} {
		t.Run(cause, func(t *testing.T) {
			h := newHome(t)
			breakIt(h.addServer("s"))
			c := h.start("run", "s")
			c.ask("server/discover", "").fails()
			time.Sleep(300 * time.Millisecond) // The agent's pause for thought.
			c.ask("initialize", handshake(legacy, "test", `{}`)).fails(cause)
			c.wantExit(1)
		})
	}
}

func TestRunDoesNotWaitForCancelledCallsOrSubscriptions(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s").speak(modern)
	c := h.start("run", "s")
	c.greet(modern, "test", `{}`)
	c.call("1", "work")
	c.send("2", "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	s.gets("tools/call")
	c.next("acknowledged")
	c.say(cancellation("1"))
	c.hangUp()
	c.wantExit(0)
	c.lacks(`"error"`)
}

func TestRunRefusesBadInputAndGoesOn(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.say("hello\n ")
	c.send("7", "odd/huge", `"text":"`+strings.Repeat("x", messageLimit)+`"`)
	c.say(`{"id":8,"method":"odd/bare"}`)
	for _, id := range []string{"null", "7", "8"} {
		c.reply(id).fails("toolctl: ")
	}
	c.callThrough(s, "work")
	c.lacks("")
	s.lacks("odd/")
}

func TestRunEndsWithoutAnAgentThoughTheServerDoesNotRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no TERM, and does not report a closed pipe")
	}
	t.Parallel()
	for name, leave := range map[string]func(*session) error{
		"signal":        func(c *session) error { return c.process.Signal(syscall.SIGTERM) },
		"output closed": func(c *session) error { return c.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			s := h.addServer("s")
			c := h.connect("run", "s")
			s.stopReading(c.client, "work")
			c.send("1", "tools/call", `"name":"work","arguments":{"text":"`+strings.Repeat("x", 4<<20)+`"}`)
			must(t, leave(c))
			c.wantExit(0)
			s.awaitExit()
		})
	}
}

// stopReading makes the first process deaf. A call's answer shows that it has obeyed.
func (s *server) stopReading(c *client, tool string) {
	s.t.Helper()
	id := c.newID()
	c.call(id, tool)
	call := s.gets("tools/call")
	s.process(1).do(order{StopReading: true})
	call.answer(done)
	c.reply(id)
}

// startWithUnreadLog starts toolctl with a stderr that soon blocks.
func (h *home) startWithUnreadLog(args ...string) *session {
	unread, log, err := os.Pipe()
	must(h.t, err)
	defer log.Close()
	command := h.command(args...)
	command.Stderr = log
	c := h.startCommand(command)
	h.t.Cleanup(func() { _ = unread.Close() })
	return c
}

var logFlood = strings.Repeat("log\n", 60000)

func TestRunDoesNotLetAnUnreadLogFreezeTheServer(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.startWithUnreadLog("run", "s")
	c.greet(legacy, "test", `{}`)
	s.process(1).do(order{Stderr: logFlood})
	c.callThrough(s, "work")
	c.hangUp()
	c.wantExit(0)
}

func TestRunCleansALanguageServersLog(t *testing.T) {
	h := newHome(t)
	h.storeSecret(secret)
	s := h.addLanguageServer("lang", withSecret)
	c := h.start("run", "lang")
	// The second secret lies across the place where a line is cut.
	log := "hun\033[1mter2\n" + strings.Repeat("0", 65533) + " hunter2\n"
	s.process(1).do(order{Stderr: log, Stdout: "raw", Exit: true, ExitCode: 3})
	c.wantExit(1)
	if got := c.texts(); !slices.Equal(got, []string{"raw"}) {
		t.Errorf("the editor got %q", got)
	}
	c.stderr.lacks(" hu")
	c.stderr.lacks("ter2")
	c.stderr.next("***")
	c.stderr.next("code 3")
}

func TestRunDoesNotLetAnUnreadLogFreezeALanguageServer(t *testing.T) {
	h := newHome(t)
	s := h.addLanguageServer("lang")
	c := h.startWithUnreadLog("run", "lang")
	s.process(1).do(order{Stderr: logFlood, Stdout: "raw", Exit: true})
	c.next("raw")
	c.wantExit(0)
}

func TestStartRepeatsTheSetUpAndNoCall(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.ask("resources/subscribe", `"uri":"x://a"`)
	c.ask("resources/subscribe", `"uri":"x://b"`)
	c.ask("resources/unsubscribe", `"uri":"x://a"`)
	c.call("1", "work")
	s.gets("tools/call")
	h.awaitState("s", "running")
	h.toolctl("stop", "s")
	c.reply("1").fails("toolctl start s")
	h.toolctl("start", "s")
	c.callThrough(s, "read")
	s.wantHeard(2, "initialize", "notifications/initialized", "resources/subscribe x://b", "tools/call read")
	c.wantQuiet()
}

// wantHeard checks all that the nth process has read: each message's method, and its name, URI or level.
func (s *server) wantHeard(n int, want ...string) {
	s.t.Helper()
	var got []string
	for _, m := range s.heardBy(n) {
		subject := m.get("params.name") + m.get("params.uri") + m.get("params.level")
		got = append(got, strings.TrimSpace(m.get("method")+" "+subject))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("process %d has read %q, want %q", n, got, want)
	}
}

func TestRunCancelsACallWhoseBatchWaitsForTheStart(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	h.fillCache()
	c := h.connect("run", "s")
	c.say(batch(request("1", "tools/call", `"name":"work"`), request("2", "tools/call", `"name":"read"`)) + "\n" +
		notification("notifications/cancelled", `"requestId":1`))
	s.gets("notifications/cancelled").want("params.requestId", "1")
}

func TestRunStillAwaitsACallWhoseIDWasSentAgain(t *testing.T) {
	h := newHome(t)
	s := h.addServer("s")
	c := h.connect("run", "s")
	c.call("1", "work")
	open := s.gets("tools/call")
	c.call("1", "work")
	c.reply("1").fails("still open")
	c.hangUp()
	open.answer(done)
	c.reply("1").succeeds()
	c.wantExit(0)
}
