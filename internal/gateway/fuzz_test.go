package gateway

import (
	"encoding/json"
	"testing"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

func FuzzListedItems(f *testing.F) {
	f.Add([]byte(`{"name":"t","title":null,"inputSchema":{"type":"object","properties":{"a":true}},"outputSchema":7}`),
		"a://{b}/c", "a://x/c")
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
