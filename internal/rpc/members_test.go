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

func TestPatchMakesEveryEditInAnyOrder(t *testing.T) {
	message := []byte(`{"id":1, "a":{ },"b":{"c":1.0}}`)
	got := Patch(nil, message, Extend(Get(message, "b"), []byte(`"d":2`)), Swap(Get(message, "absent"), []byte("0")),
		Swap(Peek(message).ID, []byte(`"x"`)), Extend(Get(message, "a"), []byte(`"e":3`)), Extend(message, nil))
	if want := `{"id":"x", "a":{ "e":3},"b":{"c":1.0,"d":2}}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
