package mux

import (
	"strings"
	"sync"
	"testing"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
)

// echoing returns a call's arguments as its result, and speaks only one era.
func echoing(isModern bool) InProcess {
	return scripted(func(method string, request []byte) string {
		switch {
		case method == "initialize" && isModern:
			return `"error":{"code":-32601,"message":"no"}`
		case method == "initialize":
			return greeted
		case method == "server/discover":
			return `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		case method == "tools/list":
			return listed
		}
		return `"result":` + string(rpc.Get(request, "params", "arguments"))
	})
}

// Buffers are reused by every layer and for every client.
func TestLargeCallsKeepTheirBytesThroughBothTranslations(t *testing.T) {
	r := newRig(t, map[string]InProcess{"old": echoing(false), "new": echoing(true)})
	r.cache["old"], r.cache["new"] = cached(), cached()
	r.Update(entries("old", "new"))
	var callers sync.WaitGroup
	for i, letter := range "abcd" {
		client, server := r.open(mcp.Front(r.Mux)), []string{"old", "new"}[i%2]
		callers.Go(func() {
			for round := range 10 {
				text := strings.Repeat(string(letter), 50_000+1000*round)
				for _, id := range []string{"1", "2"} {
					client.ask(id, "tools/call", `"name":"`+server+`_work","arguments":{"text":"`+text+id+`"},`, emptyObject)
				}
				for range 2 {
					if got := client.next(`"id"`); rpc.String(got, "result", "text") != text+string(rpc.Get(got, "id")) {
						t.Errorf("%c got %.80s", letter, got)
					}
				}
			}
		})
	}
	callers.Wait()
}
