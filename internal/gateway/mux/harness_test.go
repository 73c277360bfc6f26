package mux

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
	"toolctl/registry"
)

// rig is a gateway over servers in this process, with a cache in memory.
type rig struct {
	*Mux
	t       *testing.T
	drivers map[string]InProcess

	guard    sync.Mutex
	cache    map[string]*toolcache.Lists
	starts   map[string]int
	states   map[string]string
	outcomes []string
	log      []string
}

func newRig(t *testing.T, drivers map[string]InProcess) *rig {
	r := &rig{t: t, drivers: drivers, cache: map[string]*toolcache.Lists{}, starts: map[string]int{}, states: map[string]string{}}
	r.Mux = New(Options{
		Version: "test", ResourceTools: true, Recorder: r, Redact: strings.NewReplacer("hunter2", "***").Replace,
		Log: func(line string) { r.locked(func() { r.log = append(r.log, line) }) },
		Reach: func(_ context.Context, entry *registry.Entry) (plugins.Driver, plugins.Target, func(), error) {
			r.locked(func() { r.starts[entry.Name]++ })
			return drivers[entry.Name], plugins.Target{Name: entry.Name}, func() {}, nil
		},
		Approvals: func(entry *registry.Entry) gateway.Approvals {
			return gateway.Approvals{Needed: entry.NeedsApproval, Command: func(tool string) string { return "approve " + tool }}
		},
		Load: func(entry *registry.Entry) (lists *toolcache.Lists) {
			r.locked(func() { lists = r.cache[entry.Name] })
			return lists
		},
		Save: func(*registry.Entry, *toolcache.Lists) error { return nil },
	})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) locked(step func()) {
	r.guard.Lock()
	defer r.guard.Unlock()
	step()
}

func (r *rig) Call(call activity.Call) {
	r.locked(func() { r.outcomes = append(r.outcomes, call.Tool+" "+call.Outcome) })
}
func (r *rig) State(server, state, _ string) { r.locked(func() { r.states[server] = state }) }
func (r *rig) Log(string, []byte)            {}
func (r *rig) Client(string)                 {}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline, done := time.Now().Add(time.Minute), false; ; time.Sleep(5 * time.Millisecond) {
		if r.locked(func() { done = holds() }); done {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func entries(names ...string) (all []*registry.Entry) {
	for _, name := range names {
		all = append(all, &registry.Entry{Name: name, Kind: registry.MCP})
	}
	return all
}

// awaitListed keeps a loaded machine from turning a server into a latecomer.
func (r *rig) awaitListed(names ...string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		r.mu.Lock()
		isMissing := slices.ContainsFunc(names, func(name string) bool { return r.servers[name].lists == nil })
		r.mu.Unlock()
		if !isMissing {
			return
		}
	}
	r.t.Fatalf("%v were not listed", names)
}

func eachLine(source io.Reader, use func([]byte)) error {
	for lines := rpc.NewLineReader(source, plugins.MaxMessageSize); ; {
		line, err := lines.Next()
		if err != nil {
			return err
		}
		use(line)
	}
}

// connect joins one of the SDK's clients.
func (r *rig) connect(client *sdk.Client, version string) *sdk.ClientSession {
	clientIn, toClient := io.Pipe()
	fromClient, clientOut := io.Pipe()
	out := rpc.NewLineWriter(toClient)
	conn, err := mcp.Front(r.Mux).Open(r.t.Context(), plugins.Target{}, func(event plugins.Event) {
		if event.Kind == plugins.Message {
			_ = out.WriteLine(event.Data)
		}
	})
	must(r.t, err)
	go func() { _ = eachLine(fromClient, func(line []byte) { _ = conn.Send(context.Background(), line) }) }()
	session, err := client.Connect(r.t.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, &sdk.ClientSessionOptions{ProtocolVersion: version})
	must(r.t, err)
	r.t.Cleanup(func() {
		_ = toClient.Close()
		_ = conn.Close()
		_ = session.Close()
	})
	if got := session.InitializeResult().ProtocolVersion; got != version {
		r.t.Fatalf("connected with %s, want %s", got, version)
	}
	return session
}

// peer is the raw end of a conversation, as a client or as a server.
type peer struct {
	t     *testing.T
	heard chan string
	say   func(message string)
	// hangUp is nil in a server.
	hangUp func()
}

// next skips to the next message that holds the text.
func (p *peer) next(part string) []byte {
	p.t.Helper()
	for limit := time.After(time.Minute); ; {
		select {
		case message := <-p.heard:
			if strings.Contains(message, part) {
				return []byte(message)
			}
		case <-limit:
			p.t.Fatalf("no message holds %s", part)
		}
	}
}

// quiet fails if the client is sent anything before the answer to a ping.
func (p *peer) quiet() {
	p.t.Helper()
	p.say(`{"jsonrpc":"2.0","id":"quiet","method":"ping"}`)
	for message := ""; !strings.Contains(message, `"quiet"`); {
		if message = string(p.next("")); !strings.Contains(message, `"quiet"`) && !strings.Contains(message, "list_changed") {
			p.t.Fatalf("got %s", message)
		}
	}
}

func (p *peer) call(id, tool string) {
	p.say(`{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `"}}`)
}

func (p *peer) answer(request []byte, result string) {
	p.say(string(rpc.Response(rpc.Get(request, "id"), []byte(result))))
}

func (r *rig) rawClient(capabilities string) *peer {
	p, _ := r.greet(`{"capabilities":` + capabilities + `}`)
	return p
}

// greet connects a client with these params of initialize, and returns the response too.
func (r *rig) greet(params string) (*peer, []byte) {
	p := r.open(r.Mux)
	p.say(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":` + params + `}`)
	greeting := p.next("serverInfo")
	p.say(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return p, greeting
}

func (r *rig) open(driver plugins.Driver) *peer {
	p := &peer{t: r.t, heard: make(chan string, 1000)}
	conn, err := driver.Open(r.t.Context(), plugins.Target{}, func(event plugins.Event) { p.heard <- string(event.Data) })
	must(r.t, err)
	p.say = func(message string) { _ = conn.Send(context.Background(), []byte(message)) }
	p.hangUp = func() { _ = conn.Close() }
	return p
}

const workTool = `{"name":"work","inputSchema":{"type":"object"}}`

// puppet shakes hands and lists the tool work. The test does the rest, and an empty message makes it exit.
func puppet(t *testing.T) (*peer, InProcess) {
	said := make(chan string, 1000)
	p := &peer{t: t, heard: make(chan string, 1000), say: func(message string) { said <- message }}
	return p, func(ctx context.Context, in io.Reader, out io.Writer) error {
		lines := rpc.NewLineWriter(out)
		go func() {
			_ = eachLine(in, func(line []byte) {
				switch envelope := rpc.Peek(line); {
				case envelope.Calls("initialize"):
					_ = lines.WriteLine(rpc.Response(envelope.ID, []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)))
				case envelope.Calls("tools/list"):
					_ = lines.WriteLine(rpc.Response(envelope.ID, []byte(`{"tools":[`+workTool+`,{"name":"shapeless"},7]}`)))
				default:
					p.heard <- string(line)
				}
			})
		}()
		for {
			select {
			case <-ctx.Done():
				return nil
			case message := <-said:
				if message == "" {
					return errors.New("it crashed")
				}
				_ = lines.WriteLine([]byte(message))
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted is a server that answers each request with the members that respond returns, or exits if there are none.
func scripted(respond func(method string, request []byte) string) InProcess {
	return func(_ context.Context, in io.Reader, out io.Writer) error {
		for lines := rpc.NewLineReader(in, plugins.MaxMessageSize); ; {
			line, err := lines.Next()
			if err != nil {
				return err
			}
			if envelope := rpc.Peek(line); envelope.IsRequest() {
				members := respond(string(envelope.Method), line)
				if members == "" {
					return errors.New("it crashed")
				}
				fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", envelope.ID, members)
			}
		}
	}
}

const (
	greeted = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`
	listed  = `"result":{"tools":[` + workTool + `]}`
)

// ask sends a request of the modern era. The params, if any, end in a comma.
func (p *peer) ask(id, method, params, capabilities string) {
	p.say(`{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + `","params":{` + params + `"_meta":{"` + mcp.KeyVersion + `":"` + mcp.FirstModern + `","` + mcp.KeyCapabilities + `":` + capabilities + `}}}`)
}

func (p *peer) listTools() []byte {
	p.t.Helper()
	p.say(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
	return rpc.Get(p.next(`"id":"list"`), "result", "tools")
}

func (r *rig) awaitLog(part string) {
	r.t.Helper()
	r.await(part, func() bool { return strings.Contains(strings.Join(r.log, "\n"), part) })
}
