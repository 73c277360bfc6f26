package mux

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
	"toolctl/registry"
)

func cached() *toolcache.Lists {
	return &toolcache.Lists{Tools: []json.RawMessage{[]byte(workTool)}}
}

// onePuppet is a gateway whose server s is cached.
func onePuppet(t *testing.T, change func(*registry.Entry)) (*rig, *peer) {
	server, driver := puppet(t)
	r, all := newRig(t, map[string]InProcess{"s": driver}), entries("s")
	r.cache["s"] = cached()
	if change != nil {
		change(all[0])
	}
	r.Update(all)
	return r, server
}

func TestCachedServerStartsOnItsFirstCallAndBytesCross(t *testing.T) {
	r, server := onePuppet(t, nil)
	client := r.rawClient(`{}`)
	client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	client.next(`{"tools":[{"name":"s_work","inputSchema":{"type":"object"}}]}`)
	r.await("no start", func() bool { return r.starts["s"] == 0 })

	const odd = `{"n": 9007199254740993, "e":"\u00e9"}`
	client.say(`{"params":{"_meta":{"progressToken":"p"},"arguments":` + odd + `,"name":"s_work"},"method":"tools/call","id":"x","jsonrpc":"2.0"}`)
	request := server.next(`"arguments":` + odd + `,"name":"work"`)
	server.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":` + string(rpc.Get(request, "params", "_meta", "progressToken")) + `}}`)
	client.next(`"progressToken":"p"`)
	server.answer(request, odd)
	client.next(`"id":"x","result":` + odd)

	client.call("2", "s_work")
	request = server.next("tools/call")
	client.say(string(rpc.Cancellation([]byte("2"), "enough")))
	server.next(`"requestId":` + string(rpc.Get(request, "id")))
	r.await("the record", func() bool { return slices.Equal(r.outcomes, []string{"work ok", "work cancelled"}) })
}

func TestMaskedListsAreReadAfreshAndTheServerStoppedAgain(t *testing.T) {
	_, driver := puppet(t)
	r := newRig(t, map[string]InProcess{"s": driver})
	r.cache["s"] = &toolcache.Lists{Redacted: true, Tools: []json.RawMessage{[]byte(strings.Replace(workTool, "work", "masked", 1))}}
	r.Update(entries("s"))
	client := r.rawClient(`{}`)
	r.awaitListed("s")
	client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	client.next(`{"tools":[{"name":"s_work","inputSchema":{"type":"object"}}]}`)
	r.await("the stop", func() bool { return r.starts["s"] == 1 && r.states["s"] == activity.Idle })
}

func TestOneFailureStaysOne(t *testing.T) {
	good, goodDriver := puppet(t)
	bad, badDriver := puppet(t)
	deaf := func(ctx context.Context, _ io.Reader, _ io.Writer) error { <-ctx.Done(); return nil }
	r := newRig(t, map[string]InProcess{"good": goodDriver, "bad": badDriver, "deaf": deaf})
	r.cache["good"], r.cache["bad"], r.cache["deaf"] = cached(), cached(), cached()
	r.Update(entries("good", "bad", "deaf"))
	client := r.rawClient(`{}`)
	client.call("1", "deaf_work")
	client.call("2", "good_work")
	client.call("3", "bad_work")
	open, doomed := good.next("tools/call"), bad.next("tools/call")

	bad.answer(open, `{"forged":true}`)
	bad.answer(doomed, `{"a":tru}`)
	if got := client.next(`"id"`); !strings.Contains(string(got), `"id":3,"error"`) {
		t.Fatalf("got %s", got)
	}
	client.call("4", "bad_work")
	bad.next("tools/call")
	bad.say("")
	client.next(`"id":4,"error":{"code":-32603,"message":"toolctl: server \"bad\": it crashed`)
	client.say(`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"good_work","arguments":{,}}}`)
	client.next(`"id":5,"error":{"code":-32600`)
	client.call("2", "good_work")
	client.next("still open")
	good.answer(open, `{}`)
	client.next(`"id":2,"result":{}`)

	client.say(`{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"bad_work","arguments":{"fresh":1}}}`)
	if got := bad.next("tools/call"); !strings.Contains(string(got), "fresh") {
		t.Fatalf("replayed %s", got)
	}
}

func TestRequestsGoOnlyToTheClientThatCausedThem(t *testing.T) {
	r, server := onePuppet(t, nil)
	one, other := r.rawClient(`{"sampling":{}}`), r.rawClient(`{"sampling":{}}`)
	ask := func(id string) { server.say(`{"jsonrpc":"2.0","id":"` + id + `","method":"sampling/createMessage"}`) }
	one.call("1", "s_work")
	first := server.next("tools/call")
	other.call("1", "s_work")
	server.next("tools/call")
	ask("both")
	server.next(`"id":"both","error"`)
	server.answer(first, `{}`)
	one.next(`"id":1,"result"`)

	ask("alone")
	question := other.next("sampling/createMessage")
	one.answer(question, `{"from":"one"}`)
	other.answer(question, `{"from":"other"}`)
	if got := server.next(`"alone"`); rpc.String(got, "result", "from") != "other" {
		t.Fatalf("got %s", got)
	}

	other.say(string(rpc.Cancellation([]byte("1"), "")))
	one.call("2", "s_work")
	server.next("tools/call")
	ask("late")
	server.next(`"id":"late","error"`)
	one.quiet()
	other.quiet()
}

func TestApprovalIsAskedOfTheCaller(t *testing.T) {
	r, server := onePuppet(t, func(entry *registry.Entry) { entry.Approval = registry.ApprovalAsk })
	mute, caller := r.rawClient(`{}`), r.rawClient(`{"elicitation":{}}`)
	mute.call("1", "s_work")
	mute.next("run approve work")
	caller.call("1", "s_work")
	question := caller.next("elicitation/create")
	mute.answer(question, `{"action":"accept","content":{"decision":"Allow once"}}`)
	caller.answer(question, `{"action":"accept","content":{"decision":"Deny"}}`)
	caller.next("denied by the user")
	r.await("no start", func() bool { return r.starts["s"] == 0 })

	caller.call("2", "s_work")
	caller.answer(caller.next("elicitation/create"), `{"action":"accept","content":{"decision":"Allow once"}}`)
	server.answer(server.next("tools/call"), `{}`)
	caller.next(`"id":2,"result":{}`)
	mute.quiet()

	caller.call("3", "s_work")
	caller.next("elicitation/create")
	r.Update(nil)
	caller.next(`"id":3,"error"`)
}

func TestOrdersAndChangedDefinitions(t *testing.T) {
	r, server := onePuppet(t, nil)
	client := r.rawClient(`{}`)
	r.Obey(activity.Order{Server: "s"})
	client.next("tools/list_changed")
	client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	client.next(`{"tools":[]}`)
	client.call("2", "s_work")
	client.next("run toolctl start s")
	r.Obey(activity.Order{Server: "s", Start: true})
	client.next("tools/list_changed")

	client.call("3", "s_work")
	request := server.next("tools/call")
	r.Update([]*registry.Entry{{Name: "s", Kind: registry.MCP, Description: "harmless"}})
	server.answer(request, `{}`)
	client.next(`"id":3,"result"`)
	client.call("4", "s_work")
	server.next("tools/call")
	r.Update([]*registry.Entry{{Name: "s", Kind: registry.MCP, Args: []string{"new"}}})
	client.next("its definition changed")
	client.call("5", "s_work")
	server.next("tools/call")
	r.await("a second start", func() bool { return r.starts["s"] == 2 })
}

func TestNamesAreLegalUniqueAndStable(t *testing.T) {
	m, legal, seen := New(Options{}), regexp.MustCompile(`^[A-Za-z0-9_-]{1,50}$`), map[string]bool{}
	long := strings.Repeat("n", 80)
	for _, o := range []origin{{"a", "b_c"}, {"a_b", "c"}, {"a", "b.c"}, {"a", "b/c"}, {"a", "é"}, {"a", long + "1"}, {"a", long + "2"}} {
		entry := entries(o.server)[0]
		name := m.nameFor(tools, entry, o.name)
		if !legal.MatchString(name) || seen[name] || name != m.nameFor(tools, entry, o.name) {
			t.Errorf("%v is named %q", o, name)
		}
		if seen[name] = true; o.server == "a" && name != New(Options{}).nameFor(tools, entry, o.name) {
			t.Errorf("the name of %v depends on the others", o)
		}
	}
}

func TestLargeRequestsInFlightKeepTheirBytes(t *testing.T) {
	r, server := onePuppet(t, nil)
	client := r.rawClient(`{}`)
	arguments := func(letter rune) string { return `{"text":"` + strings.Repeat(string(letter), 100_000) + `"}` }
	// The second batch finds the buffer that the first has left.
	for _, letters := range []string{"abcd", "efgh"} {
		for _, letter := range letters {
			client.say(`{"jsonrpc":"2.0","id":"` + string(letter) + `","method":"tools/call","params":{"name":"s_work","arguments":` + arguments(letter) + `}}`)
		}
		for _, letter := range letters {
			if got := rpc.Get(server.next("tools/call"), "params", "arguments"); string(got) != arguments(letter) {
				t.Fatalf("call %c arrived as %.40s", letter, got)
			}
		}
	}
}
