package front

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"80": "127.0.0.1 80", ":0": "127.0.0.1 0", "[::1]:9": "::1 9", "0.0.0.0:9": "0.0.0.0 9",
		"": " ", "localhost": " ", "70000": " ", "host:": " ", "http://host:1": " ",
	} {
		if host, port, err := SplitAddress(address); host+" "+port != want || (err != nil) != (want == " ") {
			t.Errorf("%q gives %q, %q, %v", address, host, port, err)
		}
	}
}

type boundTo struct {
	net.Listener
	ip net.IP
}

func (b boundTo) Addr() net.Addr { return &net.TCPAddr{IP: b.ip} }

func TestHostsOfAnotherInterface(t *testing.T) {
	listener := &Listener{boundTo{ip: net.IPv4(192, 0, 2, 1)}, "box.example"}
	for host, want := range map[string]bool{"192.0.2.1:9": true, "BOX.example:9": true, "other.example:9": false, "": false} {
		if listener.answersTo(host) != want {
			t.Errorf("answers to %q: want %t", host, want)
		}
	}
}

func TestStrangersAreRefused(t *testing.T) {
	b := start(t, Options{})
	for header, status := range map[string]int{
		"Authorization": 401, "Authorization: Bearer": 401, "Authorization: Bearer " + testToken + "x": 401, "Authorization: Basic " + testToken: 401,
		"Origin: http://other.example": 403, "Origin: null": 403, "Origin: http://localhost:1": 403,
		"Host: other.example": 403, "Host: localhost.other.example": 403, "Host: 192.0.2.1": 403,
	} {
		for _, method := range []string{"POST", "GET", "DELETE", "OPTIONS"} {
			b.want(t, status, "toolctl: ", method, initialize, header)
		}
	}
	if b.open.Load() != 0 {
		t.Error("a refused request reached the driver")
	}
	b.want(t, 200, "notes", "POST", initialize, "Host: localhost:7", "Origin: http://localhost:7", "Authorization: bearer "+testToken)
}

func TestNoServingWithoutAToken(t *testing.T) {
	listener, err := Listen(t.Context(), "0")
	must(t, err)
	if Serve(t.Context(), listener, Options{}) == nil {
		t.Error("served")
	}
}

func TestBadInputFailsOnlyThatCall(t *testing.T) {
	b := start(t, Options{MaxBody: 1 << 16})
	session := b.greet(t)
	for _, body := range []string{"", "{", ping + ping, "\"\xff\"", strings.Repeat("[", 1<<15)} {
		b.want(t, 400, "-32700", "POST", body, session)
	}
	for _, body := range []string{
		"[]", "7", "{}", "[7]", "[" + ping + "," + ping + "]", "[" + strings.Repeat(ping+",", maxBatch) + ping + "]",
		`{"jsonrpc":"2.0","id":1,"ID":2,"method":"ping"}`, `{"jsonrpc":"2.0","id":null,"method":"ping"}`, `{"jsonrpc":"2.0","id":1,"method":7}`,
	} {
		b.want(t, 400, "-32600", "POST", body, session)
	}
	b.want(t, 413, "65536", "POST", ping+strings.Repeat(" ", 1<<16), session)
	b.want(t, 415, "application/json", "POST", ping, session, "Content-Type: text/plain")
	b.want(t, 406, "text/event-stream", "POST", ping, session, "Accept: application/json")
	b.want(t, 400, "revision", "POST", ping, session, "Mcp-Protocol-Version: 1999-01-01")
	b.want(t, 200, `"result"`, "POST", "\ufeff"+strings.ReplaceAll(ping, ",", ",\r\n"), session)
	b.want(t, 200, `9007199254740993`, "POST", `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","arguments":{"n":9007199254740993}}}`, session)
	if _, got := b.want(t, 200, "", "POST", "["+ping+`,{"jsonrpc":"2.0","id":3,"method":"ping"}]`, session); strings.Count(string(got), `"result"`) != 2 {
		t.Errorf("a batch got %s", got)
	}
}

func TestSessionsEnd(t *testing.T) {
	b := start(t, Options{MaxClients: 2})
	b.want(t, 400, "initialize", "POST", ping)
	b.want(t, 405, "POST", "GET", "")
	oldest, second := b.greet(t), b.greet(t)
	defer b.begin(t, "GET", "", second).Body.Close()
	third := b.greet(t)
	b.want(t, 404, "initialize", "POST", ping, oldest)
	defer b.begin(t, "GET", "", third).Body.Close()
	b.want(t, 503, "limit", "POST", initialize)
	b.want(t, 204, "", "DELETE", "", second)
	b.want(t, 404, "initialize", "POST", ping, second)
	b.want(t, 200, "result", "POST", ping, third)
	eventually(t, "two connections to close", func() bool { return b.open.Load() == 1 })
}

func TestIdleSessionsExpire(t *testing.T) {
	b := start(t, Options{IdleTime: time.Millisecond})
	header, _ := b.want(t, 200, "notes", "POST", initialize)
	eventually(t, "the expiry", func() bool { return b.open.Load() == 0 })
	b.want(t, 404, "initialize", "POST", ping, "Mcp-Session-Id: "+header.Get("Mcp-Session-Id"))
}

func TestProgressAndQuestionsTravelWithTheirCall(t *testing.T) {
	b := start(t, Options{})
	session := b.greet(t)
	defer b.begin(t, "GET", "", session).Body.Close()
	response := b.begin(t, "POST", `{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"ask","_meta":{"progressToken":"p"}}}`, session)
	defer response.Body.Close()
	var seen []string
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, isData := strings.CutPrefix(lines.Text(), "data: "); isData {
			envelope := rpc.Peek([]byte(data))
			if seen = append(seen, string(envelope.Method)); envelope.IsRequest() {
				b.want(t, 202, "", "POST", string(rpc.Response(envelope.ID, []byte(`{"action":"decline"}`))), session)
			}
		}
	}
	if got := strings.Join(seen, ","); got != "notifications/progress,elicitation/create," {
		t.Errorf("the call's stream had %q", got)
	}
}

func TestStatelessHeadersAndStatus(t *testing.T) {
	b := start(t, Options{})
	const version = "Mcp-Protocol-Version: " + mcp.FirstModern
	b.want(t, 200, "x-mcp-header", "POST", stateless("tools/list", ""), version, "Mcp-Method: tools/list")
	echo := stateless("tools/call", `"name":"echo","arguments":{"who":"é"},`)
	right := func(more ...string) []string {
		return append([]string{version, "Mcp-Method: tools/call", "Mcp-Name: echo", "Mcp-Param-Who: =?base64?w6k=?="}, more...)
	}
	if header, _ := b.want(t, 200, "é", "POST", echo, right()...); header.Get("Mcp-Session-Id") != "" {
		t.Error("a stateless call got a session")
	}
	for _, wrong := range []string{"Mcp-Protocol-Version", "Mcp-Method", "Mcp-Method: ping", "Mcp-Name", "Mcp-Name: ask", "Mcp-Param-Who", "Mcp-Param-Who: e"} {
		b.want(t, 400, "-32020", "POST", echo, right(wrong)...)
	}
	b.want(t, 400, "-32020", "POST", stateless("tools/call", `"name":"echo",`), right()...)
	b.want(t, 400, `"supported":["2026-07-28"]`, "POST", strings.ReplaceAll(echo, mcp.FirstModern, "2099-01-01"), right("Mcp-Protocol-Version: 2099-01-01")...)
	b.want(t, 400, "-32602", "POST", ping, version)
	b.want(t, 400, "batches", "POST", "["+echo+"]", right()...)
	b.want(t, 404, "-32601", "POST", stateless("no/such", ""), version, "Mcp-Method: no/such")
	b.want(t, 202, "", "POST", string(rpc.Cancellation([]byte("1"), "")), version)
	session := strings.TrimPrefix(b.greet(t), "Mcp-Session-Id: ")
	b.want(t, 400, "requestState", "POST", stateless("tools/call", `"name":"ask","requestState":"`+session+`",`), version, "Mcp-Method: tools/call", "Mcp-Name: ask")
	eventually(t, "only the session to be left", func() bool { return b.open.Load() == 1 })
}
