package tools

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// NewServer offers every tool, whichever language servers there are: agents read the list once.
func NewServer(engine Engine, version string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "toolctl-lsp", Version: version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		Instructions: "These tools read files as they are on disk. Call lsp_diagnostics after an edit. " +
			"LSP_NOT_READY and LSP_TIMEOUT mean that there is no answer yet, not that the file is clean: ask again. " +
			"An unconfirmed answer does not prove a file clean either.",
	})
	for _, tool := range All() {
		description := strings.ToUpper(tool.Summary[:1]) + tool.Summary[1:] + "."
		if tool.Subject == AboutPosition {
			description += " Give file, line and character, or symbol."
		}
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: description, InputSchema: tool.schema(),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			arguments, err := tool.decode(request.Params.Arguments)
			if err != nil {
				return resultOf(failure(engine, err)), nil
			}
			return resultOf(tool.Ask(ctx, engine, arguments)), nil
		})
	}
	return server
}

func resultOf(answer Answer) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: answer.String()}},
		StructuredContent: answer.Data,
		IsError:           answer.Failure != "",
	}
}
