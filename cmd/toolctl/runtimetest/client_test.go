package runtimetest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// client is an agent that writes its messages by hand. Its mailbox gets all that toolctl sends it.
type client struct {
	*mailbox
	say    func(line string)
	hangUp func()
	// meta is empty unless the client is of the modern era.
	meta string
	// asked numbers the requests whose ids the test leaves open.
	asked int
}

// session is a toolctl process with a client on its stdin and stdout.
type session struct {
	*client
	process *os.Process
	stdout  io.Closer
	// stderr gets the lines of toolctl's stderr.
	stderr *mailbox
	exited chan struct{}
	code   int
}

func (h *home) start(args ...string) *session {
	return h.startCommand(h.command(args...))
}

// connect starts toolctl, and shakes hands as a legacy client without capabilities.
func (h *home) connect(args ...string) *session {
	h.t.Helper()
	s := h.start(args...)
	s.greet(legacy, "test", `{}`)
	return s
}

// startCommand reads the command's stderr too, unless that is set.
func (h *home) startCommand(command *exec.Cmd) *session {
	t := h.t
	stdin, err := command.StdinPipe()
	must(t, err)
	stdout, err := command.StdoutPipe()
	must(t, err)
	s := &session{client: &client{mailbox: newMailbox(t)}, stdout: stdout, stderr: newMailbox(t)}
	s.exited = make(chan struct{})
	s.say = func(line string) { _, _ = io.WriteString(stdin, line+"\n") } // The missing reply says more.
	s.hangUp = func() { _ = stdin.Close() }
	logReader, logWriter := io.Pipe()
	if command.Stderr == nil {
		command.Stderr = logWriter
	}
	must(t, command.Start())
	s.process = command.Process

	logged := make(chan struct{})
	go func() {
		defer close(logged)
		eachLine(logReader, func(line string) { s.stderr.add(message{t: t, text: line}) })
	}()
	go func() {
		defer close(s.exited)
		eachLine(stdout, s.receive)
		_ = command.Wait() // The exit code says it all.
		s.code = command.ProcessState.ExitCode()
		_ = logWriter.Close()
		<-logged
	}()
	t.Cleanup(s.end)
	return s
}

// end interrupts toolctl rather than kill it, so that it ends its servers and writes its coverage.
func (s *session) end() {
	s.hangUp()
	_ = s.process.Signal(os.Interrupt) // It may have exited.
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Error("toolctl did not end when it was interrupted")
		_ = s.process.Kill()
	}
	if s.t.Failed() {
		s.t.Logf("toolctl's stderr:\n%.3000s", strings.Join(s.stderr.texts(), "\n"))
	}
}

// wantExit waits until toolctl has exited and all of its output is read.
func (s *session) wantExit(code int) {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatal("toolctl did not exit")
	}
	if s.code != code {
		s.t.Fatalf("toolctl exited with %d, want %d", s.code, code)
	}
}

func (c *client) receive(line string) {
	c.add(message{t: c.t, text: line, respond: c.say})
}

func handshake(version, name, capabilities string) string {
	const format = `"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":%q,"version":"1"}`
	return fmt.Sprintf(format, version, capabilities, name)
}

// beModern makes each further request carry what a handshake would have said.
func (c *client) beModern(name, capabilities string) {
	const format = `"_meta":{"%[1]sprotocolVersion":%[2]q,"%[1]sclientCapabilities":%[3]s,` +
		`"%[1]sclientInfo":{"name":%[4]q,"version":"1"}}`
	c.meta = fmt.Sprintf(format, "io.modelcontextprotocol/", modern, capabilities, name)
}

// greet opens the conversation as that revision of the protocol does, and returns the answer.
func (c *client) greet(version, name, capabilities string) message {
	c.t.Helper()
	if version == modern {
		c.beModern(name, capabilities)
		return c.ask("server/discover", "").succeeds()
	}
	greeting := c.ask("initialize", handshake(version, name, capabilities)).succeeds()
	c.say(notification("notifications/initialized", ""))
	return greeting
}

// send makes a request, and returns its line. The params are the members of an object, without the braces.
func (c *client) send(id, method, params string) string {
	if params != "" && c.meta != "" {
		params += ","
	}
	line := request(id, method, params+c.meta)
	c.say(line)
	return line
}

func (c *client) call(id, tool string) {
	c.send(id, "tools/call", fmt.Sprintf(`"name":%q`, tool))
}

func (c *client) newID() string {
	c.asked++
	return fmt.Sprintf(`"asked-%d"`, c.asked)
}

// ask makes a request, and waits for the reply.
func (c *client) ask(method, params string) message {
	c.t.Helper()
	id := c.newID()
	c.send(id, method, params)
	return c.reply(id)
}

func (c *client) use(tool string) message {
	c.t.Helper()
	return c.ask("tools/call", fmt.Sprintf(`"name":%q`, tool))
}

// callThrough makes a call, has the server answer it, and checks that the answer arrives.
func (c *client) callThrough(s *server, tool string) {
	c.t.Helper()
	id := c.newID()
	c.call(id, tool)
	s.gets("tools/call").answer(done)
	c.reply(id).succeeds()
}

func (c *client) wantTools(names string) {
	c.t.Helper()
	c.ask("tools/list", "").want("result.tools.#.name", names)
}

// wantQuiet checks that nothing but notices of changed lists has come before the answer to a ping.
func (c *client) wantQuiet() {
	c.t.Helper()
	c.ask("ping", "")
	for _, text := range c.texts() {
		if !strings.Contains(text, "list_changed") {
			c.t.Fatalf("did not expect %.1000s", text)
		}
	}
}
