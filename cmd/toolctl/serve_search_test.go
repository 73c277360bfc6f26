package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const markingServerMark = "TOOLCTL_TEST_MARKING_SERVER"

// TestMarkingServer is not a test, but a server that the test binary plays. Only its tool read is marked read-only.
func TestMarkingServer(*testing.T) {
	if os.Getenv(markingServerMark) == "" {
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "marking"}, nil)
	for _, name := range []string{"read", "write"} {
		tool := &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "read"}}
		server.AddTool(tool, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf("ran %s %s", name, call.Params.Arguments)}}}, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func TestSearchAsksOnceForWhatMayWrite(t *testing.T) {
	inBothEras(t, func(t *testing.T, version string) {
		g := guarded{t: t, home: t.TempDir()}
		self, _ := os.Executable()
		entry := fmt.Sprintf("command = %q\nargs = [\"-test.run=^TestMarkingServer$\"]\nenv = { %s = \"1\" }\n", self, markingServerMark)
		entries := "[mcp.plain]\n" + entry + "[mcp.careful]\napproval = \"ask\"\n" + entry
		if err := os.WriteFile(filepath.Join(g.home, "registry.toml"), []byte(entries), 0o600); err != nil {
			t.Fatal(err)
		}
		var choice atomic.Value
		var questions atomic.Int32
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				questions.Add(1)
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"decision": choice.Load()}}, nil
			},
		}).Connect(t.Context(), &mcp.CommandTransport{Command: g.toolctl("serve", "--search")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		call := func(tool string, arguments map[string]any) string {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
			if err != nil {
				return err.Error()
			}
			return result.Content[0].(*mcp.TextContent).Text
		}
		awaitFound := func(name string, want bool) {
			for deadline := time.Now().Add(time.Minute); strings.Contains(call("search_tools", map[string]any{"query": name}), name) != want; {
				if time.Now().After(deadline) {
					t.Fatalf("finding %s is never %v", name, want)
				}
				time.Sleep(10 * time.Millisecond)
			}
		}
		awaitFound("plain_write", true)
		awaitFound("careful_write", true)
		for _, step := range []struct {
			tool, choice, want string
			questions          int32
		}{
			{"plain_read", "Deny", `ran read {"n":1}`, 0},
			{"plain_write", "Deny", `server "plain": tool "write" was denied`, 1},
			{"plain_write", "Allow once", `ran write {"n":1}`, 1},
			{"plain_write", "Allow always", "ran write", 1},
			{"plain_write", "Deny", "ran write", 0},
			{"careful_read", "Deny", "was denied", 1},
			{"careful_write", "Allow once", "ran write", 1},
		} {
			choice.Store(step.choice)
			got := call("call_tool", map[string]any{"name": step.tool, "arguments": map[string]any{"n": 1}})
			if asked := questions.Swap(0); asked != step.questions || !strings.Contains(got, step.want) {
				t.Errorf("%+v: asked %d times, and gave %q", step, asked, got)
			}
		}

		g.mustRun("disable", "careful")
		awaitFound("careful_write", false)
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != 2 || !strings.HasSuffix(list.Tools[0].Description, "Servers: plain.") {
			t.Errorf("listed %+v, %v", list, err)
		}
	})
}
