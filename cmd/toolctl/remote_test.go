package main

import (
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["remote-server"] = remoteServer }

// remote-server TOKEN serves /mcp, /stateless and /sse to bearers of the token, and sets $REMOTE to its origin.
func remoteServer(ts *testscript.TestScript, _ bool, args []string) {
	notes := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	notes.AddTool(&mcp.Tool{Name: "find", Description: "Finds a note.", InputSchema: map[string]any{"type": "object"}}, nil)
	choose := func(*http.Request) *mcp.Server { return notes }
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(choose, nil))
	mux.Handle("/stateless", mcp.NewStreamableHTTPHandler(choose, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/sse", mcp.NewSSEHandler(choose, nil))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); given != "Bearer "+args[0] {
			http.Error(w, "unknown credential "+given, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("REMOTE", server.URL)
}
