//nolint:staticcheck // Sampling is deprecated, and must cross all the same.
package mux

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// notes is one of the SDK's servers, whose resources have its name as their scheme.
func notes(name string) (*mcp.Server, InProcess) {
	server := mcp.NewServer(&mcp.Implementation{Name: name}, &mcp.ServerOptions{
		Instructions:       "Be brief.",
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{name + " " + r.Params.Ref.Name}}}, nil
		},
	})
	server.AddTool(&mcp.Tool{Name: "ask", InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		sample, err := r.Session.CreateMessage(ctx, &mcp.CreateMessageParams{MaxTokens: 1})
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{sample.Content, &mcp.ResourceLink{Name: "made", URI: "made://1"}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "hello from " + name}}}}, nil
	})
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "read by " + name}, {URI: name + "://blob", Blob: []byte("1234")}}}, nil
	}
	server.AddResource(&mcp.Resource{Name: "index", URI: name + "://index"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: name + "://pages/{n}"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "made", URITemplate: "made://{n}"}, read)
	return server, func(ctx context.Context, in io.Reader, out io.Writer) error {
		return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
	}
}

func TestEveryFeatureCrossesInBothEras(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			_, first := notes("a")
			server, second := notes("b")
			r, ctx := newRig(t, map[string]InProcess{"a": first, "b": second}), t.Context()
			r.Update(entries("a", "b"))
			r.rawClient(`{}`)
			r.awaitListed("a", "b")
			var updated, changed bool
			session := r.connect(mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
					return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "sampled"}}, nil
				},
				ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { r.locked(func() { updated = true }) },
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { r.locked(func() { changed = true }) },
			}), version)
			holds := func(want string) func(any, error) {
				return func(result any, err error) {
					t.Helper()
					must(t, err)
					if got, _ := json.Marshal(result); !strings.Contains(string(got), want) {
						t.Errorf("got %s, want %s in it", got, want)
					}
				}
			}
			call := func(name string, arguments map[string]any) (any, error) {
				return session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
			}
			holds(`named b_*\n\nBe brief.`)(session.InitializeResult(), nil)
			holds(`"b_ask"`)(session.ListTools(ctx, nil))
			holds("sampled")(call("b_ask", nil))
			for _, uri := range []string{"made://1", "b://index", "b://pages/7"} {
				holds("read by b")(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri}))
			}
			holds("hello from a")(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "a_greet"}))
			holds("b greet")(session.Complete(ctx, &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "b_greet"}, Argument: mcp.CompleteParamsArgument{Name: "who"}}))
			holds("a://pages/{n}")(call("a_list_resources", nil))
			holds("[a://blob, 4 bytes]")(call("a_read_resource", map[string]any{"uri": "a://index"}))
			holds("greet")(call("a_list_prompts", nil))
			holds("user: hello from b")(call("b_get_prompt", map[string]any{"name": "greet"}))

			must(t, session.Subscribe(ctx, &mcp.SubscribeParams{URI: "b://index"}))
			r.await("an update", func() bool {
				go func() { _ = server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "b://index"}) }()
				return updated
			})
			server.RemoveTools("ask")
			r.await("a notice", func() bool { return changed })
		})
	}
}
