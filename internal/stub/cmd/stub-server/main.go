// Stub-server is an MCP server that misbehaves on request. Run it with -h for the list of faults.
package main

import (
	"os"

	"toolctl/internal/stub"
)

func main() { os.Exit(stub.Main(os.Args[1:])) }
