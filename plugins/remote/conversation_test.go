package remote_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	protocol "toolctl/internal/mcp"
	"toolctl/plugins"
	"toolctl/plugins/remote"
)

func TestEveryKindOfServerAnswersACall(t *testing.T) {
	for _, kind := range []kind{sessions, plainJSON, stateless, oldSSE} {
		t.Run(kind.name, func(t *testing.T) {
			tools := newTools(t)
			// The stateless server refuses a call whose headers do not mirror these arguments.
			mirrored := func(kind, header string) map[string]any { return map[string]any{"type": kind, "x-mcp-header": header} }
			tools.AddTool(&mcp.Tool{Name: "route", InputSchema: map[string]any{"type": "object", "properties": map[string]any{
				"a.b": mirrored("string", "Region"), "dry": mirrored("boolean", "Dry"), "absent": mirrored("string", "Absent"),
				"in": map[string]any{"type": "object", "properties": map[string]any{"n": mirrored("integer", "N")}},
			}}}, echo)
			session, err := connect(t, plugins.Target{Transport: kind.transport, URL: serve(t, kind.handler(tools.Server).ServeHTTP).URL})
			if err != nil {
				t.Fatal(err)
			}
			if got := session.Client.InitializeResult().ProtocolVersion; got != kind.version {
				t.Errorf("version %s, want %s", got, kind.version)
			}
			if listed, err := session.List(t.Context(), protocol.Tools); len(listed) != 3 {
				t.Fatalf("got %v, %v", listed, err)
			}
			result, err := session.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: "route", Arguments: map[string]any{"a.b": " Zürich\r\n", "dry": false, "in": map[string]any{"n": 42}}})
			if err != nil || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, "Zürich") {
				t.Fatalf("got %v, %v", result, err)
			}
		})
	}
}

func TestPipelinedCallsWaitForTheHandshakeButNotForEachOther(t *testing.T) {
	for _, kind := range []kind{sessions, plainJSON, oldSSE} {
		t.Run(kind.name, func(t *testing.T) {
			tools := newTools(t)
			conn := open(t, kind.transport, serve(t, kind.handler(tools.Server).ServeHTTP).URL)
			conn.send(initialize, initialized, call(0, "block"))
			for id := range 300 {
				conn.send(call(id+1, "echo"))
			}
			conn.expect("id", "hello")
			answered := map[int64]bool{}
			for range 300 {
				answered[conn.expect("result.content.0.text", "{}").Get("id").Int()] = true
			}
			if len(answered) != 300 {
				t.Errorf("%d calls were answered", len(answered))
			}
			await(t, tools.started)
			conn.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`)
			await(t, tools.cancelled)
		})
	}
}

func TestStatelessCancellationClosesTheResponse(t *testing.T) {
	tools := newTools(t)
	handler := stateless.handler(tools.Server)
	conn := open(t, "http", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if method := peekBody(r).Get("method").Str; method != "tools/call" {
			t.Errorf("the server got %s %s", r.Method, method)
		}
		handler.ServeHTTP(w, r)
	}).URL)
	conn.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"block",` + modernMeta + `}}`)
	await(t, tools.started)
	conn.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	await(t, tools.cancelled)
	_ = conn.Close()
	if event := await(t, conn.events); event.Kind != plugins.Closed || event.Fault != nil {
		t.Errorf("got %+v", event)
	}
}

func TestSessionHasItsHeadersItsStreamAndItsEnd(t *testing.T) {
	tools := newTools(t)
	handler, seen := sessions.handler(tools.Server), make(chan string, 9)
	conn := open(t, "http", serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprint(r.Method, " ", r.Header.Get(remote.VersionHeader), " ", r.Header.Get(remote.SessionHeader) != "")
		if r.Method == http.MethodGet {
			w = flushSignal{w, seen}
		}
		handler.ServeHTTP(w, r)
	}).URL)
	conn.handshake()
	for _, want := range []string{"POST  false", "POST 2025-06-18 true", "GET 2025-06-18 true", "flushed"} {
		if got := await(t, seen); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	tools.RemoveTools("block")
	conn.expect("method", "notifications/tools/list_changed")
	_ = conn.Close()
	for await(t, seen) != "DELETE 2025-06-18 true" {
		continue
	}
}

type flushSignal struct {
	http.ResponseWriter
	seen chan<- string
}

func (f flushSignal) Flush() {
	f.ResponseWriter.(http.Flusher).Flush()
	f.seen <- "flushed"
}

func TestRestartedServerGetsOneNewHandshake(t *testing.T) {
	for _, kind := range []kind{sessions, plainJSON, oldSSE} {
		t.Run(kind.name, func(t *testing.T) {
			var handler atomic.Value
			var handshakes atomic.Int32
			handler.Store(kind.handler(newTools(t).Server))
			conn := open(t, kind.transport, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if peekBody(r).Get("method").Str == "initialize" {
					handshakes.Add(1)
				}
				handler.Load().(http.Handler).ServeHTTP(w, r)
			}).URL)
			conn.handshake()
			conn.send(call(1, "echo"))
			conn.expect("id", "1")
			handler.Store(kind.handler(newTools(t).Server))
			for id := range 8 {
				conn.send(call(id+2, "echo"))
			}
			for range 8 {
				conn.expect("result.content.0.text", "{}")
			}
			if got := handshakes.Load(); got != 2 {
				t.Errorf("%d handshakes, want 2", got)
			}
		})
	}
}

func TestCallThatMayHaveRunIsNotRepeated(t *testing.T) {
	for _, kind := range []kind{sessions, oldSSE} {
		t.Run(kind.name, func(t *testing.T) {
			tools := newTools(t)
			handler, accepted := kind.handler(tools.Server), make(chan struct{}, 2)
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				isBlock := peekBody(r).Get("params.name").Str == "block"
				if handler.ServeHTTP(w, r); isBlock {
					w.(http.Flusher).Flush()
					accepted <- struct{}{}
				}
			})
			server.Config.SetKeepAlivesEnabled(false) // The second call must not meet a connection that is being cut.
			conn := open(t, kind.transport, server.URL)
			conn.handshake()
			conn.send(call(1, "block"))
			await(t, tools.started)
			if kind.name == oldSSE.name {
				// A cut POST could fail the call before the stream is seen to end, and the next call would go to that stream.
				await(t, accepted)
			}
			server.CloseClientConnections()
			conn.expectFailure("1", remote.CauseDisconnected)
			conn.send(call(2, "echo"))
			conn.expect("result.content.0.text", "{}")
			if len(tools.started) > 0 {
				t.Error("the call ran again")
			}
		})
	}
}

func TestRefusalOfOneMessageIsNoStaleSession(t *testing.T) {
	handler := sessions.handler(newTools(t).Server)
	var calls atomic.Int32
	conn := open(t, "http", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if peekBody(r).Get("method").Str != "tools/call" {
			handler.ServeHTTP(w, r)
			return
		}
		calls.Add(1)
		http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"no such note"}}`, http.StatusNotFound)
	}).URL)
	conn.handshake()
	conn.send(call(1, "echo"))
	if reply := conn.expect("error.message", "no such note"); reply.Get("id").Raw != "1" || calls.Load() != 1 {
		t.Errorf("got %s after %d calls", reply, calls.Load())
	}
}

func TestAnyRefusalOfDiscoveryLeadsToInitialize(t *testing.T) {
	for _, code := range []int{400, 401, 403, 404, 405, 406, 415, 422, 429} {
		for _, body := range []string{"", "<html>no</html>", `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Missing session ID"}}`} {
			handler := sessions.handler(newTools(t).Server)
			if _, err := connect(t, plugins.Target{Transport: "http", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				if peekBody(r).Get("method").Str == "server/discover" {
					http.Error(w, body, code)
					return
				}
				handler.ServeHTTP(w, r)
			}).URL}); err != nil {
				t.Errorf("%d %s: %v", code, body, err)
			}
		}
	}
}

func TestRepliesKeepTheirBytesOnOneLine(t *testing.T) {
	const want = `{"jsonrpc":"2.0", "id":1, "result":{"z":9007199254740993,"a":"\n"}}`
	for name, reply := range map[string][2]string{
		"json":   {"Application/JSON; charset=utf-8", strings.ReplaceAll(want, " ", "\n") + "\r\n"},
		"lf":     {remote.EventStream, ": hi\n\nevent: ping\ndata: x\n\ndata:" + strings.ReplaceAll(want, " ", "\ndata: ") + "\n\n"},
		"crlf":   {remote.EventStream, "\xef\xbb\xbfdata: " + strings.ReplaceAll(want, " ", "\r\ndata: ") + "\r\n\r\n"},
		"cr":     {remote.EventStream, "event: message\rdata: " + strings.ReplaceAll(want, " ", "\rdata: ") + "\r\r"},
		"padded": {remote.JSON, "\xef\xbb\xbf\n " + want},
	} {
		t.Run(name, func(t *testing.T) {
			conn := open(t, "http", serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", reply[0])
				_, _ = io.WriteString(w, reply[1])
			}).URL)
			conn.send(call(1, "echo"))
			if event := await(t, conn.events); string(event.Data) != want {
				t.Errorf("got %q (%v)", event.Data, event.Fault)
			}
		})
	}
}

func TestInterruptedReplyIsResumed(t *testing.T) {
	conn := open(t, "http", serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", remote.EventStream)
		_, _ = io.WriteString(w, map[string]string{
			"POST ": "id: a\nretry: 5\ndata:\n\n",
			"GET a": "id: b\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\"}\n\nid: c\ndata: {\"cut",
			"GET b": "id: c\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n",
		}[r.Method+" "+r.Header.Get("Last-Event-ID")])
	}).URL)
	conn.send(call(1, "echo"))
	conn.expect("method", "notifications/progress")
	conn.expect("id", "1")
}

func TestEveryRequestOfABatchIsSettled(t *testing.T) {
	conn := open(t, "http", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"jsonrpc":"2.0","id":1,"result":{}}]`)
	}).URL)
	conn.send("[" + call(1, "echo") + "," + call(2, "echo") + "]")
	conn.expect("0.id", "1")
	conn.expectFailure("2", remote.CauseBadResponse)
}

func TestEndlessReplyFailsOnlyItsRequest(t *testing.T) {
	for _, mediaType := range []string{remote.JSON, remote.EventStream} {
		conn := open(t, "http", serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			for chunk := []byte("data: " + strings.Repeat("x", 1<<20) + "\n"); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}).URL)
		conn.send(call(1, "echo"))
		conn.expectFailure("1", plugins.CauseTooLarge)
	}
}
