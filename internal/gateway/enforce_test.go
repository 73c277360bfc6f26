package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/plugins"
	"toolctl/registry"
)

// tap plays both the server and the client of an enforced connection, and records what each gets.
type tap struct {
	t    *testing.T
	conn plugins.Conn
	sink plugins.Sink
	// deaf makes the server stop reading.
	deaf bool

	mu             sync.Mutex
	server, client []string
}

func newTap(t *testing.T, entry registry.Entry) *tap {
	t.Helper()
	p := &tap{t: t}
	approvals := Approvals{Needed: entry.NeedsApproval, Command: func(tool string) string { return "approve " + tool }}
	p.conn, _ = Enforce(p, &entry, approvals).Open(t.Context(), plugins.Target{}, func(event plugins.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		text := string(event.Data)
		if event.Kind == plugins.Failed {
			text = fmt.Sprintf("failed %s: %v", event.Data, event.Fault)
		}
		if event.Kind != plugins.Stderr {
			p.client = append(p.client, text)
		}
	})
	return p
}

func (p *tap) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	p.sink = sink
	return p, nil
}

func (p *tap) Send(ctx context.Context, message []byte) error {
	if p.deaf && ctx.Done() != nil {
		<-ctx.Done()
		return ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = append(p.server, string(message))
	return nil
}

func (p *tap) Close() error { return nil }

func (p *tap) clientSays(message string) {
	p.t.Helper()
	if err := p.conn.Send(context.Background(), []byte(message)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tap) serverSays(message string) {
	p.sink(plugins.Event{Kind: plugins.Message, Data: []byte(message)})
}

// want checks that each side got one message with the text since the last check, or none if the text is empty.
func (p *tap) want(server, client string) (toClient string) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	check := func(side string, got []string, want string) {
		p.t.Helper()
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			p.t.Fatalf("the %s got %.500q, want %q", side, got, want)
		}
	}
	check("server", p.server, server)
	check("client", p.client, client)
	toClient, p.server, p.client = strings.Join(p.client, ""), nil, nil
	return toClient
}

func message(id int, members string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,%s}`, id, members)
}

func callOf(id int, params string) string {
	return message(id, `"method":"tools/call","params":{`+params+`}`)
}

func TestAnEntryWithoutRulesGetsTheBareDriver(t *testing.T) {
	driver := new(tap)
	if Enforce(driver, &registry.Entry{Approval: registry.ApprovalAgent, ApprovedTools: []string{"a"}}, Approvals{}) != driver {
		t.Error("the driver was wrapped")
	}
}

func TestNoSpellingReachesAHiddenTool(t *testing.T) {
	p := newTap(t, registry.Entry{DenyTools: []string{"rm*"}})
	long := `"pad":"` + strings.Repeat("x", 1<<16) + `"`
	for _, members := range []string{
		`"method":"tools/call","params":{"name":"rm/all.now"}`,
		`"method":"tools\/c\u0061ll","params":{"name":"\u0072m"}`,
		`"\u006dethod":"tools/call","p\u0061rams":{"n\u0061me":"rm"}`,
		`"method":"tools/call","params":{"name":"ls","name":"rm"}`,
		`"method":"tools/call","params":{"name":"rm","n\u0061me":"ls"}`,
		`"method":"tools/call","params":{"name":"ls","Name":"rm"}`,
		`"method":"tools/call","params":{"name":"ls"},"paramſ":{"name":"rm"}`,
		`"method":"tools/call","method":"ping","params":{"name":"rm"}`,
		`"method":"ping","params":{"name":"rm",` + long + `},"method":"tools/call"`,
		`"method":"ping","params":{` + long + `}}{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"rm"}`,
		`"method":["tools/call"],"params":{"name":"rm"}`,
		`"method":"tools/call","params":{"name":["rm"]}`,
		`"method":"tools/call","params":["rm"]`,
	} {
		p.clientSays(message(1, members))
		p.want("", `"id":1,"error"`)
	}
	p.clientSays(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"rm"}}`)
	p.want("", "")
	allowed := callOf(2, ` "name" : "l\u0073", "arguments":{"name":"rm","n":1.0}`)
	p.clientSays("[" + callOf(1, `"name":"rm"`) + ", " + allowed + ",[" + callOf(3, `"name":"rm"`) + "]]")
	p.want("["+allowed+"]", `"id":1,"error"`)
	p.clientSays(message(4, `"method":"ping","params":`+"\r{}\r"))
	p.want(`"params": {} }`, "")
}

func TestListsLoseOnlyHiddenTools(t *testing.T) {
	p := newTap(t, registry.Entry{DenyTools: []string{"rm"}})
	const kept = `{ "z":9007199254740993,"name":"l\u0073","inputSchema":{"name":"rm"}}`
	page := func(id int, tools string) string {
		return message(id, `"result": {"tools": [`+tools+`] , "nextCursor":"\u00e9"}`)
	}
	p.clientSays("[" + message(1, `"method":"tools/list"`) + "," + message(2, `"method":"tools/list"`) + "]")
	p.want("tools/list", "")
	other := page(3, `{"name":"rm"}`)
	p.serverSays("[" + page(1, `{"name":"\u0072m"}, `+kept+`,{"name":"a","name":"rm"}`) + "," + page(2, `{"name":"rm"}`) + "," + other + "]")
	p.want("", "["+page(1, kept)+","+page(2, "")+","+other+"]")
}

const stateless = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

func TestARequestStateServesOneRetryOfItsOwnCall(t *testing.T) {
	p := newTap(t, registry.Entry{Approval: registry.ApprovalAsk})
	const asked = `"name":"rm","arguments":{"a":1,"b":2},` + stateless
	ask := func() string {
		p.clientSays(callOf(1, asked))
		return `,"inputResponses":{"toolctl_approval":{"action":"accept","content":{"decision":"Allow once"}}},"requestState":` +
			gjson.Get(p.want("", "input_required"), "result.requestState").Raw
	}
	for _, other := range []string{`"name":"mv","arguments":{"a":1,"b":2},`, `"name":"rm","arguments":{"a":1,"b":3},`} {
		p.clientSays(callOf(2, other+stateless+ask()))
		p.want("", "input_required")
	}
	answer := ask()
	respelled := `"name":"rm","arguments":{"b":2, "a":1},` + stateless
	p.clientSays(callOf(3, respelled+answer))
	p.want(callOf(3, respelled), "")
	p.clientSays(callOf(4, asked+answer))
	p.want("", "input_required")
}

func TestAHeldCallCanBeCancelledAndRunsNoClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTap(t, registry.Entry{Approval: registry.ApprovalAsk, CallTimeout: registry.Duration(time.Second)})
		p.clientSays(message(0, `"method":"initialize","params":{"capabilities":{"elicitation":{}}}`))
		p.want("initialize", "")
		var answers []string
		for id := range 2 {
			p.clientSays(callOf(id+1, `"name":"rm"`))
			answers = append(answers, `{"jsonrpc":"2.0","id":`+gjson.Get(p.want("", "elicitation/create"), "id").Raw+
				`,"result":{"action":"accept","content":{"decision":"Allow once"}}}`)
		}
		time.Sleep(time.Hour)
		p.clientSays(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		p.want("", "notifications/cancelled")
		for _, answer := range slices.Repeat(answers, 2) {
			p.clientSays(answer)
		}
		p.want(callOf(2, `"name":"rm"`), "")
		time.Sleep(2 * time.Second)
		p.want(`"requestId":2`, "failed 2")
	})
}

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTap(t, registry.Entry{StartupTimeout: registry.Duration(time.Minute), CallTimeout: registry.Duration(10 * time.Second)})
		request := func(id int, method string) {
			p.clientSays(message(id, `"method":"`+method+`"`))
			p.want(method, "")
		}
		request(1, "initialize")
		time.Sleep(59 * time.Second)
		p.want("", "")
		time.Sleep(2 * time.Second)
		p.want("", "failed 1: did not answer within its startup_timeout of 1m0s")

		request(2, "ping")
		p.serverSays(message(2, `"result":{}`))
		p.want("", "result")
		request(2, "subscriptions/listen")
		request(3, "tools/call")
		request(4, "tools/call")
		p.serverSays(message(4, `"result":{}`))
		p.want("", message(4, `"result":{}`))
		time.Sleep(11 * time.Second)
		p.want(`"method":"notifications/cancelled","params":{"requestId":3`, "failed 3: did not answer within its call_timeout of 10s")
		p.serverSays(message(3, `"result":{}`))
		p.want("", "")

		// The server's own question to the user stops the clock, which then runs on.
		request(5, "tools/call")
		time.Sleep(6 * time.Second)
		p.serverSays(message(5, `"method":"elicitation/create"`))
		time.Sleep(time.Hour)
		p.clientSays(message(5, `"result":{}`))
		time.Sleep(3 * time.Second)
		p.want("result", "elicitation/create")
		time.Sleep(2 * time.Second)
		p.want(`"requestId":5`, "failed 5")

		p.deaf = true
		p.clientSays(message(6, `"method":"tools/call"`))
		synctest.Wait()
		p.want(`"requestId":6`, "failed 6")
	})
}
