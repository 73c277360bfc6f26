package runtimetest

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	legacy = "2025-11-25"
	modern = "2026-07-28"

	workTool = `{"name":"work","inputSchema":{"type":"object"}}`
	readTool = `{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
	done     = `{"content":[]}`

	serverCapabilities = `{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true},"logging":{}}`
)

var eras = []string{legacy, modern}

// server is an entry whose processes are puppets. Its mailbox gets all that any of them reads.
// It answers the handshake, lists and the like by itself, and leaves calls to the test.
type server struct {
	*mailbox
	home          *home
	table, name   string
	address       string
	program       string
	extraArgument string
	settings      []string

	handlers  map[string]handler
	sdk       *mcp.Server
	processes []*process
}

// handler reacts to a message with its method. Without one, the message just waits in the mailbox.
type handler func(*process, message)

// process is one run of a server.
type process struct {
	token   string
	started time.Time
	// heard and hasExited are under the server's lock.
	heard     []message
	hasExited bool

	sending sync.Mutex
	orders  *gob.Encoder
}

// addServer registers a legacy server with the tools work and read. The settings are lines of its entry.
func (h *home) addServer(name string, settings ...string) *server {
	return h.register(h.newServer("mcp", name), settings)
}

// addLanguageServer registers a language server for Go that answers nothing.
func (h *home) addLanguageServer(name string, settings ...string) *server {
	return h.register(h.newServer("lsp", name), append(settings, `languages = ["go"]`))
}

func (h *home) register(s *server, settings []string) *server {
	h.servers = append(h.servers, s)
	s.configure(settings...)
	return s
}

func (h *home) newServer(table, name string) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(h.t, err)
	h.t.Cleanup(func() { _ = listener.Close() })
	program, err := os.Executable()
	must(h.t, err)
	s := &server{mailbox: newMailbox(h.t), home: h, table: table, name: name, program: program}
	s.address = listener.Addr().String()
	s.speak(legacy)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.follow(conn)
		}
	}()
	return s
}

func (s *server) definition() string {
	return fmt.Sprintf("\n[%s.%s]\ncommand = %q\nargs = [%q, %q, %q]\n%s\n",
		s.table, s.name, s.program, puppetArgument, s.address, s.extraArgument, strings.Join(s.settings, "\n"))
}

// configure replaces the entry's settings, as an edit by hand does.
func (s *server) configure(settings ...string) {
	s.settings = settings
	s.home.saveServers()
}

// speak makes the server one of that era alone, with the default handlers.
func (s *server) speak(era string) *server {
	s.update(func() { s.handlers = map[string]handler{} })
	const identity = `{"name":"puppet","version":"1"}`
	cacheable := ""
	if era == legacy {
		s.on("server/discover", refusing("no such method"))
		s.on("initialize", answering(
			`{"protocolVersion":"`+legacy+`","capabilities":`+serverCapabilities+`,"serverInfo":`+identity+`}`))
		for _, method := range []string{"ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"} {
			s.on(method, answering(`{}`))
		}
	} else {
		cacheable = `,"resultType":"complete","ttlMs":0,"cacheScope":"private"`
		s.on("initialize", refusing("no such method"))
		s.on("server/discover", answering(`{"supportedVersions":["`+modern+`"],"capabilities":`+serverCapabilities+
			`,"_meta":{"io.modelcontextprotocol/serverInfo":`+identity+`}`+cacheable+`}`))
		s.on("subscriptions/listen", acknowledge)
	}
	s.on("tools/list", answering(`{"tools":`+batch(workTool, readTool)+cacheable+`}`))
	s.on("prompts/list", answering(`{"prompts":[{"name":"greet"}]`+cacheable+`}`))
	const resources = `[{"name":"a","uri":"x://a"},{"name":"b","uri":"x://b"}]`
	s.on("resources/list", answering(`{"resources":`+resources+cacheable+`}`))
	s.on("resources/templates/list", answering(`{"resourceTemplates":[]`+cacheable+`}`))
	return s
}

// on sets a method's handler. Nil leaves the method to the test.
func (s *server) on(method string, handle handler) {
	s.update(func() { s.handlers[method] = handle })
}

func (s *server) offer(tools ...string) {
	s.on("tools/list", answering(`{"tools":`+batch(tools...)+`}`))
}

// holdHandshake makes the server slow to start: it answers initialize only after release.
func (s *server) holdHandshake() (release func()) {
	held, release := context.WithCancel(s.t.Context())
	s.update(func() {
		greet := s.handlers["initialize"]
		s.handlers["initialize"] = func(p *process, m message) {
			context.AfterFunc(held, func() { greet(p, m) })
		}
	})
	return release
}

func answering(result string) handler {
	return func(_ *process, m message) { m.answer(result) }
}

func refusing(reason string) handler {
	return func(p *process, m message) {
		p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":%q}}`, m.id(), reason))
	}
}

func crashing(p *process, _ message) { p.crash("out of luck") }

func acknowledge(p *process, m message) {
	granted := `"notifications":` + m.get("params.notifications")
	meta := `"_meta":{"io.modelcontextprotocol/subscriptionId":` + m.id() + `}`
	p.say(notification("notifications/subscriptions/acknowledged", granted+","+meta))
}

func tool(name string) string { return strings.Replace(workTool, "work", name, 1) }

// follow lasts as long as one process.
func (s *server) follow(conn net.Conn) {
	defer conn.Close()
	input := bufio.NewReader(conn)
	token, _ := input.ReadString('\n')
	p := &process{token: strings.TrimSpace(token), started: time.Now(), orders: gob.NewEncoder(conn)}
	var sdk *mcp.Server
	s.update(func() {
		s.processes = append(s.processes, p)
		sdk = s.sdk
	})
	defer s.update(func() { p.hasExited = true })
	if sdk != nil {
		_ = sdk.Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(input), Writer: stdoutOf{p}})
		return
	}
	eachLine(input, func(line string) {
		m := message{t: s.t, text: line, respond: p.say}
		var handle handler
		s.update(func() {
			s.messages = append(s.messages, m)
			p.heard = append(p.heard, m)
			handle = s.handlers[m.get("method")]
		})
		if handle != nil {
			handle(p, m)
		}
	})
}

// playedBy has one of the SDK's servers answer in place of the handlers and the test.
func (s *server) playedBy(sdk *mcp.Server) {
	s.update(func() { s.sdk = sdk })
}

type stdoutOf struct{ *process }

func (w stdoutOf) Write(data []byte) (int, error) {
	w.do(order{Stdout: string(data)})
	return len(data), nil
}

func (stdoutOf) Close() error { return nil }

// process waits for the server's nth start, counted from 1.
func (s *server) process(n int) *process {
	s.t.Helper()
	var p *process
	s.await(fmt.Sprintf("start %d of %s", n, s.name), func() bool {
		if len(s.processes) >= n {
			p = s.processes[n-1]
		}
		return p != nil
	})
	return p
}

// awaitExit waits until every process so far has ended.
func (s *server) awaitExit() {
	s.t.Helper()
	s.await("the exit of "+s.name, func() bool {
		return !slices.ContainsFunc(s.processes, func(p *process) bool { return !p.hasExited })
	})
}

func (s *server) forget() {
	s.t.Helper()
	s.awaitExit()
	s.update(func() { s.processes, s.messages = nil, nil })
}

func (s *server) wantStarts(want int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.processes) != want {
		s.t.Fatalf("%s has started %d times, want %d", s.name, len(s.processes), want)
	}
}

// heardBy returns what the nth process has read, without the lists that toolctl asks for by itself.
func (s *server) heardBy(n int) []message {
	s.t.Helper()
	p := s.process(n)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.heard), func(m message) bool {
		return strings.HasSuffix(m.get("method"), "/list") && strings.HasPrefix(m.id(), `"toolctl-`)
	})
}

// do ignores a process that has gone, as a test may well have ended it.
func (p *process) do(next order) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_ = p.orders.Encode(next)
}

func (p *process) say(line string) { p.do(order{Stdout: line + "\n"}) }

func (p *process) crash(lastWords string) {
	p.do(order{Stderr: lastWords + "\n", Exit: true, ExitCode: 3})
}
