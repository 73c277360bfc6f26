package mux

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

// FuzzMessages gives a gateway with an open call any message from each side, in both eras. Only JSON may come out.
func FuzzMessages(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s_work","task":{},"_meta":{"progressToken":1}}}`,
		`{"jsonrpc":"2.0","id":2,"result":{"content":[{"uri":"a://b"}]}}`, false)
	f.Add(`{"jsonrpc":"2.0","id":2,"method":"subscriptions/listen","params":{"notifications":{"resourceSubscriptions":["a"]}}}`,
		`{"jsonrpc":"2.0","id":"q","method":"roots/list","params":{"_meta":{"progressToken":1}}}`, true)
	f.Fuzz(func(t *testing.T, fromClient, fromServer string, isModern bool) {
		if strings.ContainsAny(fromClient+fromServer, "\r\n") || !json.Valid([]byte(fromClient)) && isModern {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			r, server := onePuppet(t, nil)
			client := r.rawClient(`{"roots":{}}`)
			if isModern {
				client = r.open(mcp.Front(r.Mux))
			}
			client.ask("1", "tools/call", `"name":"s_work",`, `{"roots":{}}`)
			server.next("tools/call")
			client.say(fromClient)
			server.say(fromServer)
			time.Sleep(time.Minute)
			for _, side := range []*peer{client, server} {
				for len(side.heard) > 0 {
					if message := <-side.heard; !json.Valid([]byte(message)) {
						t.Errorf("passed on %q", message)
					}
				}
			}
		})
	})
}

func FuzzListedItems(f *testing.F) {
	f.Add([]byte(`{"name":"t","title":null,"inputSchema":{"type":"object","properties":{"a":true}},"outputSchema":7}`), "a://{b}/c", "a://x/c")
	f.Fuzz(func(t *testing.T, item []byte, template, uri string) {
		if fit := newPattern(template, nil).fit(uri); fit > len(uri) || len(urisIn(item)) > len(item) {
			t.Errorf("%q fits %q by %d", uri, template, fit)
		}
		if !json.Valid(item) {
			return
		}
		for _, kept := range usable(&toolcache.Lists{Tools: []json.RawMessage{item}}, func(error) {}).Tools {
			if !json.Valid(kept) || rpc.String(kept, "name") != rpc.String(item, "name") {
				t.Errorf("it is listed as %s", kept)
			}
		}
	})
}
