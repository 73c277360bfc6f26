package secrets

import "testing"

func TestRedactingJSONKeepsItsStructure(t *testing.T) {
	var redactor Redactor
	redactor.Add("true", "name", `a"b\c`)
	got := redactor.JSON([]byte(`{"name": "my name", "on": true, "log": ["x a\"b\\c\n", "\\"]}`))
	if want := `{"name": "my ***", "on": true, "log": ["x ***\n", "\\"]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
