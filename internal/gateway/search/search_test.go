package search

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// rig holds both ends of a connection, so that a test decides every byte and its order.
type rig struct {
	*testing.T
	conn                     plugins.Conn
	sink                     plugins.Sink
	gateway, client, reports chan string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, gateway: make(chan string, 16), client: make(chan string, 16), reports: make(chan string, 16)}
	driver := Wrap(r, Options{Servers: func() []string { return []string{"fruit", "nuts"} }, Report: func(line string) { r.reports <- line }})
	var err error
	if r.conn, err = driver.Open(t.Context(), plugins.Target{}, func(event plugins.Event) { r.client <- string(event.Data) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.conn.Close() })
	return r
}

func (r *rig) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	r.sink = sink
	return r, nil
}

func (r *rig) Send(_ context.Context, message []byte) error {
	r.gateway <- string(message)
	return nil
}

func (r *rig) Close() error {
	r.sink(plugins.Event{Kind: plugins.Closed})
	return nil
}

func (r *rig) next(side chan string) string {
	r.Helper()
	select {
	case message := <-side:
		return message
	case <-time.After(time.Minute):
		r.Fatal("no message came")
		return ""
	}
}

func (r *rig) expect(side chan string, path, want string) {
	r.Helper()
	if message := r.next(side); !strings.Contains(gjson.Get(message, path).String(), want) {
		r.Fatalf("%s lacks %s in %s", path, want, message)
	}
}

func (r *rig) say(message string) {
	if err := r.conn.Send(r.Context(), []byte(message)); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) call(id int, tool, arguments string) {
	r.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments))
}

func (r *rig) emit(message string) {
	r.sink(plugins.Event{Kind: plugins.Message, Data: []byte(message)})
}

func (r *rig) respond(request, result string) {
	r.emit(string(rpc.Response(rpc.Peek([]byte(request)).ID, []byte(result))))
}

const (
	apple   = `{"name":"fruit_apple", "description":"Peel <one> \u00e9","inputSchema":{"maximum":12345678901234567890},"x":1.0}`
	pear    = `{"name":"fruit_pear","description":"Peel a pear slowly and with great care"}`
	changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	text    = "result.content.0.text"
)

func TestListsTwoToolsAndSearchesTheRest(t *testing.T) {
	r := newRig(t)
	r.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	r.respond(r.next(r.gateway), `{"tools":[`+apple+`,`+pear+`]}`)
	r.expect(r.client, "result.tools.#.name", `["search_tools","call_tool"]`)
	r.say(`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	r.expect(r.client, "result.tools.0.description", "Servers: fruit, nuts.")
	if len(r.reports) != 1 {
		t.Errorf("%d reports, want 1", len(r.reports))
	}
	r.call(3, searchTool, `{"query":"peel apples"}`)
	r.expect(r.client, text, `{"tools":[`+apple+`,`+pear+`]}`)
	r.call(4, searchTool, `{"query":"peel pears","limit":1}`)
	r.expect(r.client, text, `{"tools":[`+pear+`]}`)
}

func TestFollowsChangesAndRecovers(t *testing.T) {
	r := newRig(t)
	r.call(1, searchTool, `{"query":"pear"}`)
	r.sink(plugins.Event{Kind: plugins.Failed, Data: rpc.Peek([]byte(r.next(r.gateway))).ID, Fault: &plugins.Fault{Detail: "broken"}})
	r.expect(r.client, "error.message", "broken")

	r.call(2, searchTool, `{"query":"pear"}`)
	overtaken := r.next(r.gateway)
	r.emit(changed)
	r.expect(r.client, "method", "list_changed")
	r.respond(overtaken, `{"tools":[]}`)
	r.expect(r.client, text, "No tool matches")

	r.call(3, searchTool, `{"query":"pear"}`)
	r.respond(r.next(r.gateway), `{"tools":[`+pear+`]}`)
	r.expect(r.client, text, pear)
}

func TestCallsAndAllElseCrossUntouched(t *testing.T) {
	r := newRig(t)
	const arguments = `{"n": 12345678901234567890,"name":"\u00e9<"}`
	r.say(`{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{"_meta":{"progressToken":1.0},"name":"call_tool",` +
		`"arguments":{"arguments":` + arguments + `,"name":"fruit_apple"}}}`)
	call := r.next(r.gateway)
	for path, want := range map[string]string{"id": `"c"`, "params.name": `"fruit_apple"`, "params.arguments": arguments, "params._meta": `{"progressToken":1.0}`} {
		if got := gjson.Get(call, path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	for _, message := range []string{
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"c"}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1.0, "progress":1}}`,
		`{"jsonrpc":"2.0","id":"c","result":{"content":[], "x":1.0}}`,
		`{"jsonrpc":"2.0","id":5,"method":"prompts/list"}`,
	} {
		r.say(message)
		r.emit(message)
		if down, up := r.next(r.gateway), r.next(r.client); down != message || up != message {
			t.Errorf("%s became %s and %s", message, down, up)
		}
	}
}

func TestCancelledSearchIsNotAnswered(t *testing.T) {
	r := newRig(t)
	r.call(1, searchTool, `{"query":"pear"}`)
	listing := r.next(r.gateway)
	r.say(string(rpc.Cancellation([]byte("1"), "")))
	r.respond(listing, `{"tools":[]}`)
	r.call(2, searchTool, `{"query":"pear"}`)
	r.expect(r.client, "id", "2")
	if len(r.gateway)+len(r.client) > 0 {
		t.Error("the cancellation or an answer got through")
	}
}

func TestBadCallsReachNoServer(t *testing.T) {
	r := newRig(t)
	for _, bad := range [][3]string{
		{"fruit_apple", `{}`, "is not listed"},
		{callTool, `{},"name":"fruit_apple"`, "ambiguous"},
		{callTool, `null`, "needs the name"},
		{callTool, `{"name":"fruit_apple","arguments":"{}"}`, "must be a JSON object"},
		{callTool, `{"name":"fruit_apple","dryRun":true}`, "own arguments inside"},
		{searchTool, `{"query":" "}`, "needs a query"},
		{searchTool, `{"query":"` + strings.Repeat("a", maxQuery+1) + `"}`, "4096 bytes"},
		{searchTool, `{"query":"a","limit":0}`, "from 1 to 50"},
		{searchTool, `{"query":"a","limit":1e99}`, "from 1 to 50"},
	} {
		r.call(1, bad[0], bad[1])
		r.expect(r.client, "@this", bad[2])
	}
	r.say(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"fruit_apple"}}`)
	if len(r.gateway) > 0 {
		t.Errorf("the gateway got %s", <-r.gateway)
	}
}
