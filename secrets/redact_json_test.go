package secrets

import (
	"encoding/json"
	"testing"
)

func TestRedactingJSONKeepsItsStructure(t *testing.T) {
	var redactor Redactor
	redactor.Add("true", "name", `a"b\c`)
	got := redactor.JSON([]byte(`{"name": "my name", "on": true, "log": ["x a\"b\\c\n", "\\"]}`))
	if want := `{"name": "my ***", "on": true, "log": ["x ***\n", "\\"]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzRedactingJSON(f *testing.F) {
	f.Add(`{"hunter22":["a\\\"hunter22\\", "\u0068unter22", 1], "b" : "TOKEN=abc"}`)
	var r Redactor
	r.Add("hunter22")
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			return
		}
		if got := r.JSON([]byte(text)); !json.Valid(got) {
			t.Fatalf("%s became %s", text, got)
		}
	})
}
