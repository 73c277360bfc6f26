package search

import (
	"encoding/json"
	"testing"
)

func FuzzSearchAndCall(f *testing.F) {
	f.Add([]byte(`{"name":"getHTTPStatus","arguments":{"a":1}}`), "URLs 状态")
	f.Fuzz(func(t *testing.T, object []byte, query string) {
		if !json.Valid(object) {
			return
		}
		if found := newIndex([][]byte{object}).search(query, maxLimit); len(found) > 1 {
			t.Errorf("found %d of one tool", len(found))
		}
		if params, problem := unwrap([]byte(`{}`), object); problem == "" && !json.Valid(params) {
			t.Errorf("the call became %s", params)
		}
	})
}
