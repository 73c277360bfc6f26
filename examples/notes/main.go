// Notes is a small MCP server on stdio that keeps notes in memory. Like most real servers it needs a
// credential, NOTES_TOKEN, which makes it something to try toolctl's secrets on.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	server, err := newServer(os.Getenv("NOTES_TOKEN"))
	if err == nil {
		err = server.Run(context.Background(), &mcp.StdioTransport{})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "notes:", err)
		os.Exit(1)
	}
}
