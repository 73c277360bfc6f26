package mux

import (
	"bytes"
	"testing"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
)

const bothKindsOfTasks = `{"tasks":{},"extensions":{"io.modelcontextprotocol/tasks":{},"other":{}}}`

func TestTasksAreOfferedOnlyWhereTheyAreRelayed(t *testing.T) {
	told := make(chan string, 1)
	r := newRig(t, map[string]InProcess{"s": scripted(func(method string, request []byte) string {
		if method != "initialize" {
			return listed
		}
		told <- string(rpc.Get(request, "params", "capabilities"))
		return greeted
	})})
	r.Update(entries("s"))
	modern := r.open(mcp.Front(r.Mux))
	modern.ask("1", "server/discover", "", bothKindsOfTasks)
	if got := modern.next("supportedVersions"); bytes.Contains(got, []byte("tasks")) {
		t.Errorf("a modern client is offered %s", got)
	}
	if got := <-told; got != `{"extensions":{"other":{}}}` {
		t.Errorf("the server is told %s", got)
	}
	for _, want := range []struct {
		version        string
		search, offers bool
	}{{"2025-11-25", false, true}, {"2025-11-25", true, false}, {"2025-06-18", false, false}} {
		r := newRig(t, nil)
		r.options.Search = want.search
		if _, got := r.greet(`{"protocolVersion":"` + want.version + `"}`); bytes.Contains(got, []byte("tasks")) != want.offers {
			t.Errorf("%+v: offered %s", want, got)
		}
	}
}

func TestAServerIsNotRestartedBetweenAStatelessClientsCalls(t *testing.T) {
	r, server := onePuppet(t, nil)
	for _, capabilities := range []string{`{"roots":{}}`, `{"elicitation":{}}`, `{"roots":{}}`} {
		client := r.open(mcp.Front(r.Mux))
		client.ask("1", "tools/call", `"name":"s_work",`, capabilities)
		server.answer(server.next("tools/call"), emptyObject)
		client.next(`"id":1,"result"`)
		client.hangUp()
		r.await("one start", func() bool { return r.starts["s"] == 1 })
	}
}

func TestAModernServersQuestionsReachTheirCallersAtOnce(t *testing.T) {
	r := newRig(t, map[string]InProcess{"s": scripted(func(method string, request []byte) string {
		switch answer := rpc.Get(request, "params", "inputResponses", "q"); {
		case method == "initialize":
			return `"error":{"code":-32601,"message":"no"}`
		case method == "server/discover":
			return `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		case method == "tools/list":
			return listed
		case answer != nil:
			return `"result":` + string(answer)
		}
		return `"result":{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":` + string(rpc.Get(request, "params", "arguments")) + `}}}`
	})})
	r.cache["s"] = cached()
	r.Update(entries("s"))
	clients, questions := map[string]*peer{}, map[string][]byte{}
	for _, who := range []string{`{"who":1}`, `{"who":2}`} {
		clients[who] = r.rawClient(`{"elicitation":{}}`)
		clients[who].say(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_work","arguments":` + who + `}}`)
		questions[who] = clients[who].next(who)
	}
	for who, client := range clients {
		client.answer(questions[who], who)
		client.next(`"id":1,"result":` + who)
		client.quiet()
	}
}
