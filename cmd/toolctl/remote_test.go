package main

import (
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["remote-server"] = remoteServer }

// remote-server TOKEN serves /mcp, /stateless and /sse to bearers of the token, and sets $REMOTE to its origin.
// Its one tool, find, does not answer while the caller waits.
func remoteServer(ts *testscript.TestScript, _ bool, args []string) {
	ended := make(chan struct{})
	notes := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	notes.AddTool(&mcp.Tool{Name: "find", Description: "Finds a note.", InputSchema: map[string]any{"type": "object"}},
		func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			select {
			case <-ctx.Done():
			case <-ended:
			}
			return &mcp.CallToolResult{}, nil
		})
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
	ts.Defer(func() { close(ended) })
	ts.Setenv("REMOTE", server.URL)
}
