package tools

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/activity"
	"toolctl/internal/lsp"
	"toolctl/registry"
)

// Record has the server note its client, and each call once for every language server that it asked.
func Record(server *mcp.Server, recorder *activity.Recorder) {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, usage := lsp.WithUsage(ctx)
			call := activity.Call{Kind: registry.LSP, Start: time.Now()}
			result, err := next(ctx, method, request)
			if asker, ok := request.(interface{ ClientInfo() *mcp.Implementation }); ok && asker.ClientInfo() != nil {
				call.Agent = asker.ClientInfo().Name
				recorder.Client(call.Agent)
			}
			if asked, ok := request.(*mcp.CallToolRequest); ok && asked.Params != nil {
				call.Tool, call.Duration, call.Outcome = asked.Params.Name, time.Since(call.Start), outcomeOf(ctx, result, err)
				servers := usage.Profiles()
				if len(servers) == 0 {
					servers = []string{registry.BridgeName}
				}
				for _, call.Server = range servers {
					recorder.Call(call)
				}
			}
			return result, err
		}
	})
}

func outcomeOf(ctx context.Context, result mcp.Result, err error) string {
	switch answer, _ := result.(*mcp.CallToolResult); {
	case ctx.Err() != nil:
		return activity.Cancelled
	case err != nil || answer == nil:
		return activity.Failed
	case answer.IsError:
		return activity.ToolError
	}
	return activity.OK
}
