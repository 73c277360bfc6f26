package rpc

import "testing"

func TestSetChangesOnlyItsValue(t *testing.T) {
	for object, want := range map[string]string{
		``:                                 `{"a":{"b":7}}`,
		`{ }`:                              `{"a":{"b":7}}`,
		`{"a":null}`:                       `{"a":{"b":7}}`,
		`{"z":1.0}`:                        `{"z":1.0,"a":{"b":7}}`,
		`{"\u0061": {"b" : [1], "c":1e0}}`: `{"\u0061": {"b" : 7, "c":1e0}}`,
	} {
		if got := Set([]byte(object), []byte("7"), "a", "b"); string(got) != want || string(Get(got, "a", "b")) != "7" {
			t.Errorf("%s became %s, want %s", object, got, want)
		}
	}
}
