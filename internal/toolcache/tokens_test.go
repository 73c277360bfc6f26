package toolcache

import "testing"

func TestTokensCountOnlyWhatAModelIsSent(t *testing.T) {
	tool := []byte(`{"name":"echo","title":"Unseen","description":"Hello","inputSchema": { "type": "object" }}`)
	if got := Tokens([][]byte{tool, tool}); got != 13 {
		t.Errorf("two tools of 26 bytes are %d tokens", got)
	}
}
