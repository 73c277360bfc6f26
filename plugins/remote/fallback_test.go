package remote_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/plugins"
	"toolctl/plugins/remote"
)

// olderServer refuses a POST to its own address with the status, and wants the credential everywhere else.
func olderServer(t *testing.T, status int) string {
	handler := oldSSE.handler(newTools(t).Server)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost && !r.URL.Query().Has("sessionid"):
			w.WriteHeader(status)
		case r.Header.Get("Authorization") != "Bearer right":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}).URL + "/sse"
}

func withToken(url, token string) plugins.Target {
	return plugins.Target{Transport: "http", URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}}
}

func TestFallbackToTheOlderTransport(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed} {
		session, err := connect(t, withToken(olderServer(t, status), "right"))
		if err != nil {
			t.Fatalf("after %d: %v", status, err)
		}
		call := &mcp.CallToolParams{Name: "echo", Arguments: map[string]any{"a": 1}}
		result, err := session.Client.CallTool(t.Context(), call)
		if err != nil || result.Content[0].(*mcp.TextContent).Text != `{"a":1}` {
			t.Errorf("after %d: got %v, %v", status, result, err)
		}
	}
}

func TestFallbackKeepsTheTellingFault(t *testing.T) {
	expectFault(t, withToken(olderServer(t, http.StatusNotFound), "wrong"), remote.CauseUnauthorized, 401, "credential")
	expectFault(t, withToken(olderServer(t, http.StatusBadGateway), "right"), remote.CauseServerError, 502, "log")
}

func TestFallbackSendsNothingToAnotherOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other origin got a request") })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other.URL)
	})
	expectFault(t, withToken(server.URL, "right"), remote.CauseRedirect, 200, "that origin")
}
