package front

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/activity"
	"toolctl/internal/gateway/mux"
	"toolctl/internal/mcp"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
	"toolctl/registry"
)

type unrecorded struct{}

func (unrecorded) Call(activity.Call)   {}
func (unrecorded) Log(string, []byte)   {}
func (unrecorded) State(_, _, _ string) {}
func (unrecorded) Client(string)        {}

// startShared puts the gateway's core in between, so that all clients share one connection to the server.
func startShared(t *testing.T) *bench {
	t.Helper()
	b := newBench()
	core := mux.New(mux.Options{
		Reach: func(context.Context, *registry.Entry) (plugins.Driver, plugins.Target, func(), error) {
			return mcp.Bridge(b), plugins.Target{}, func() {}, nil
		},
		Load:     func(*registry.Entry) *toolcache.Lists { return nil },
		Save:     func(*registry.Entry, *toolcache.Lists) error { return nil },
		Recorder: unrecorded{}, Log: func(string) {}, Redact: strings.Clone,
	})
	core.Update([]*registry.Entry{{Name: "notes", Kind: registry.MCP, Command: "notes"}})
	b.serve(t, Options{Driver: mcp.Front(core)}, core.Close)
	return b
}

func outcome(ctx context.Context, session *sdk.ClientSession, tool, who string) string {
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: map[string]any{"who": who}, Meta: sdk.Meta{"progressToken": 1}})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*sdk.TextContent).Text
}

func TestClientsOfBothErasShareOneServer(t *testing.T) {
	b := startShared(t)
	sessions := map[string]*sdk.ClientSession{}
	for i := range 32 {
		me := fmt.Sprint("client-", i)
		heard := func(addressee string) {
			if addressee != me {
				t.Errorf("%s got a message for %s", me, addressee)
			}
		}
		sessions[me] = b.connect(t, eras[i%2], &sdk.ClientOptions{
			ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				heard(r.Params.Message)
				return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": me}}, nil
			},
			ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { heard(r.Params.Message) },
		})
		if got := outcome(t.Context(), sessions[me], "notes_ask", me); got != me+" "+me+" "+me {
			t.Fatalf("alone, %s got %q", me, got)
		}
	}
	var callers sync.WaitGroup
	for me, session := range sessions {
		callers.Go(func() {
			for range 4 {
				if got := outcome(t.Context(), session, "notes_echo", me); got != `{"who":"`+me+`"}` {
					t.Errorf("%s got %q", me, got)
				}
				if got := outcome(t.Context(), session, "notes_ask", me); got != me+" "+me+" "+me && !strings.Contains(got, "several agents share") {
					t.Errorf("%s got %q", me, got)
				}
			}
		})
	}
	callers.Wait()
	for i, me := range []string{"client-0", "client-1"} {
		ctx, cancel := context.WithCancel(t.Context())
		go outcome(ctx, sessions[me], "notes_hang", me)
		eventually(t, "the call", func() bool { return int(b.started.Load()) > i })
		cancel()
		eventually(t, "its end", func() bool { return int(b.cancelled.Load()) > i })
	}
	if open := b.open.Load(); open != 1 {
		t.Errorf("%d connections to the server, want 1", open)
	}
}
