package front

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/mcp"
)

func inBothEras(t *testing.T, test func(t *testing.T, b *bench, version string)) {
	for _, version := range eras {
		t.Run(version, func(t *testing.T) { test(t, start(t, Options{}), version) })
	}
}

// Each of the SDK's clients counts its ids from 1, and all use one progress token.
func TestClientsNeverSeeEachOther(t *testing.T) {
	const clients, rounds = 32, 4
	inBothEras(t, func(t *testing.T, b *bench, version string) {
		var callers sync.WaitGroup
		var asked, progressed atomic.Int32
		for i := range clients {
			me := fmt.Sprint("client-", i)
			heard := func(count *atomic.Int32, addressee string) {
				if count.Add(1); addressee != me {
					t.Errorf("%s got a message for %s", me, addressee)
				}
			}
			session := b.connect(t, version, &sdk.ClientOptions{
				ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					heard(&asked, r.Params.Message)
					return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": me}}, nil
				},
				ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
					heard(&progressed, r.Params.Message)
				},
			})
			callers.Go(func() {
				for range rounds {
					result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "ask", Arguments: map[string]any{"who": me}, Meta: sdk.Meta{"progressToken": 1}})
					if err != nil {
						t.Error(err)
					} else if got := result.Content[0].(*sdk.TextContent).Text; got != me+" "+me+" "+me {
						t.Errorf("%s got %q", me, got)
					}
				}
			})
		}
		callers.Wait()
		eventually(t, "all questions and progress", func() bool {
			return t.Failed() || asked.Load() == clients*rounds && progressed.Load() == clients*rounds
		})
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	inBothEras(t, func(t *testing.T, b *bench, version string) {
		session := b.connect(t, version, nil)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: "hang"}) }()
		eventually(t, "the call", func() bool { return b.started.Load() == 1 })
		cancel()
		eventually(t, "its end", func() bool { return b.cancelled.Load() == 1 })
		_, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo"})
		must(t, err)
		must(t, session.Close())
		eventually(t, "every connection to close", func() bool { return b.open.Load() == 0 })
	})
}

func TestListChangesArrive(t *testing.T) {
	inBothEras(t, func(t *testing.T, b *bench, version string) {
		var changed atomic.Bool
		b.connect(t, version, &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changed.Store(true) }})
		polls := 0
		eventually(t, "the notice", func() bool {
			// The SDK reports a change only after a quiet spell, and may begin to listen late.
			if polls++; polls%50 == 1 {
				b.addTool("new", nil)
			}
			return changed.Load()
		})
	})
}

func TestShutdownAnswersPendingCalls(t *testing.T) {
	inBothEras(t, func(t *testing.T, b *bench, version string) {
		session, failed := b.connect(t, version, nil), make(chan error)
		go func() {
			_, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "hang"})
			failed <- err
		}()
		eventually(t, "the call", func() bool { return b.started.Load() == 1 })
		go b.stop()
		if err := <-failed; err == nil || version == mcp.FirstModern && !strings.Contains(err.Error(), reasonStopping) {
			t.Errorf("the call ended with %v", err)
		}
	})
}
