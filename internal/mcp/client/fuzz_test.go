package client_test

import (
	"encoding/json"
	"testing"

	"toolctl/internal/mcp/client"
)

// FuzzPairs holds that under any schema one word sets one argument, and that text arrives as it was typed.
func FuzzPairs(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":"array","items":{"$ref":"#/properties/a"}}}}`, `a=1,"b":2`)
	f.Add(`{"anyOf":[{"additionalProperties":{"enum":[1,null]}}]}`, `a:={"b": 1}`)
	f.Fuzz(func(t *testing.T, schema, word string) {
		pairs, err := client.ParsePairs([]string{word})
		if err != nil {
			return
		}
		object, err := client.InputSchema([]byte(`{"inputSchema":` + schema + `}`)).Object(pairs)
		if err != nil {
			return
		}
		var got map[string]json.RawMessage
		if err := json.Unmarshal(object, &got); err != nil || len(got) != 1 || got[pairs[0].Key] == nil {
			t.Fatalf("got %s, %v", object, err)
		}
		var text *string
		if json.Unmarshal(got[pairs[0].Key], &text) == nil && text != nil && !pairs[0].IsJSON && *text != pairs[0].Value {
			t.Errorf("the text became %q", *text)
		}
	})
}
