package front

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzPost(f *testing.F) {
	f.Add([]byte("[{\"jsonrpc\":\"2.0\",\n\"id\":1,\"method\":\"m\",\"params\":{\"_meta\":{\"progressToken\":1}}},{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}]"))
	f.Fuzz(func(t *testing.T, body []byte) {
		p, refused := parsePost(bytes.Clone(bytes.TrimSpace(body)))
		if refused != nil {
			return
		}
		for _, message := range p.messages {
			if !json.Valid(message) || bytes.ContainsAny(message, "\r\n") {
				t.Errorf("let %q through", message)
			}
		}
	})
}
