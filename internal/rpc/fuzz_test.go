package rpc

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// FuzzMembers compares reading and changing an object with what a decoder sees.
func FuzzMembers(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0", "\u0069d" : "a\\", "params":{"name":[1,{"id":2}]}}`))
	f.Add([]byte(`{ }`))
	f.Fuzz(func(t *testing.T, object []byte) {
		values, isClear := Fields(object, "id", "params")
		id, set, without := Get(object, "id"), Set(object, []byte("7"), "params", "name"), With(object, "id", nil)
		var want, rest map[string]json.RawMessage
		if json.Unmarshal(object, &want) != nil || object[0] != '{' || !isClear || !utf8.Valid(object) {
			return
		}
		if !bytes.Equal(values[0], want["id"]) || !bytes.Equal(id, want["id"]) || !bytes.Equal(Peek(object).ID, id) {
			t.Errorf("the id is read as %s, %s and %s, want %s", values[0], id, Peek(object).ID, want["id"])
		}
		if !json.Valid(set) || string(Get(set, "params", "name")) != "7" {
			t.Errorf("Set gives %s", set)
		}
		delete(want, "id")
		if json.Unmarshal(without, &rest) != nil || len(rest) != len(want) {
			t.Errorf("without its id it is %s", without)
		}
	})
}
