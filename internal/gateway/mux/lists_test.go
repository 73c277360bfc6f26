package mux

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

func listing(t *testing.T, page func(request []byte) string) (*rig, *peer) {
	r := newRig(t, map[string]InProcess{"s": scripted(func(method string, request []byte) string {
		if method == "initialize" {
			return greeted
		}
		return page(request)
	})})
	r.Update(entries("s"))
	return r, r.rawClient(emptyObject)
}

func TestEveryPageIsReadOnceAndInOrder(t *testing.T) {
	r, client := listing(t, func(request []byte) string {
		name, next, _ := strings.Cut(map[string]string{"": "z two", "two": "a three", "three": "m two"}[rpc.String(request, "params", "cursor")], " ")
		return `"result":{"tools":[` + strings.Replace(workTool, "work", name, 1) + `],"nextCursor":"` + next + `"}`
	})
	r.awaitListed("s")
	if got := gjson.GetBytes(client.listTools(), "#.name").Raw; got != `["s_z","s_a","s_m"]` {
		t.Errorf("listed %s", got)
	}
}

func TestAnEndlessListIsGivenUp(t *testing.T) {
	r, _ := listing(t, func(request []byte) string {
		return `"result":{"tools":[],"nextCursor":"` + string(rpc.Get(request, "id")) + `"}`
	})
	r.awaitLog("10000 pages")
}

func TestARefusalIsRedactedBeforeItIsCut(t *testing.T) {
	padding := strings.Repeat("x", 296)
	r, _ := listing(t, func([]byte) string { return `"error":{"code":1,"message":"` + padding + `hunter2"}` })
	r.awaitLog(padding + "***")
}

func TestNoToolMakesAnAgentRejectTheWholeList(t *testing.T) {
	const input = `"inputSchema":{"type":"object"`
	const fine = input + `, "properties":{"required":{"default":null,"items":true}},"additionalProperties":false},"x":null`
	for members, want := range map[string]string{
		fine: fine,
		input + `},"outputSchema":{"type":"array"}`:          input + `}`,
		input + `},"outputSchema":{}`:                        input + `}`,
		input + `,"required":null},"description":null`:       input + `}`,
		input + `,"properties":{"a":true,"b":{},"c":false}}`: input + `,"properties":{"a":{},"b":{},"c":{"not":{}}}}`,
		input + `},"annotations":{"title":null}`:             input + `},"annotations":{}`,
	} {
		warned := false
		lists := usable(&toolcache.Lists{Tools: []json.RawMessage{[]byte(`{"name":"t",` + members + `}`)}}, func(error) { warned = true })
		if got := string(lists.Tools[0]); got != `{"name":"t",`+want+`}` || warned != (members != want) {
			t.Errorf("%s became %s, with a warning: %v", members, got, warned)
		}
	}
}

func TestCompletionForAServerThatIsNotListedYet(t *testing.T) {
	r := newRig(t, map[string]InProcess{"s": func(ctx context.Context, _ io.Reader, _ io.Writer) error { <-ctx.Done(); return nil }})
	r.Update(entries("s"))
	r.mentions.add("made://1", "s")
	client := r.open(r.Mux)
	client.say(`{"jsonrpc":"2.0","id":1,"method":"completion/complete","params":{"ref":{"uri":"made://1"}}}`)
	r.Update(nil)
	client.next(`"id":1,"error"`)
}
