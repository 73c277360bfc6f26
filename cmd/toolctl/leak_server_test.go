package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
)

// spelled gives a value as it is, URL-escaped, and in base64.
func spelled(value string) []string {
	return []string{value, url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value))}
}

// telltale is a server that repeats $SAID wherever it can. Its argument names a fault: crash, refuse or nolist.
func telltale() {
	said, fault := fmt.Sprint("heard ", spelled(os.Getenv("SAID"))), os.Args[len(os.Args)-1]
	fmt.Fprintln(os.Stderr, said)
	fmt.Println(said)
	if fault == "crash" {
		os.Exit(3)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		if id := request.Get("id"); id.Exists() && request.Get("method").Exists() {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", id.Raw, tell(request, fault, rpc.Quote(said)))
		}
	}
}

func tell(request gjson.Result, fault string, said []byte) string {
	answer := `"error":{"code":-32601,"message":%[1]s}`
	switch method := request.Get("method").Str; {
	case fault == "refuse":
	case method == "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{},"resources":{}},` +
			`"instructions":%[1]s,"serverInfo":{"name":%[1]s,"version":%[1]s}}`
	case fault == "nolist":
	case method == "tools/list":
		answer = `"result":{"tools":[{"name":"say","description":%[1]s,"inputSchema":{"type":"object","properties":{"text":{"type":"string","default":%[1]s}}}}]}`
	case method == "prompts/list":
		answer = `"result":{"prompts":[{"name":"say","description":%[1]s}]}`
	case method == "resources/list":
		answer = `"result":{"resources":[{"name":%[1]s,"uri":"tell://say"}]}`
	}
	return fmt.Sprintf(answer, said)
}

// telltaleOverHTTP refuses every request, and quotes its credentials.
func telltaleOverHTTP(w http.ResponseWriter, request *http.Request) {
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprint(w, "heard ", spelled(request.Header.Get("X-Said")), spelled(request.FormValue("said")))
}
