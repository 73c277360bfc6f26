package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
)

// sighting is what a probe saw of how it was reached.
type sighting struct {
	Args      []string
	Folder    string
	Variables map[string]string
	Address   string
	Headers   map[string]string
}

var probeTools = []string{"read", "write", "drop"}

// probeReply answers one JSON-RPC message. Its list of tools carries the sighting. It is nil for a notification.
func probeReply(message []byte, seen sighting) []byte {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(message, &request) != nil || request.ID == nil {
		return nil
	}
	result := map[string]any{
		"protocolVersion": "2025-06-18", "capabilities": map[string]any{"tools": struct{}{}},
		"serverInfo": map[string]string{"name": "probe", "version": "1"},
	}
	if request.Method == "tools/list" {
		var tools []any
		for _, name := range probeTools {
			tools = append(tools, map[string]any{"name": name, "inputSchema": map[string]string{"type": "object"}})
		}
		result = map[string]any{"tools": tools, "seen": seen}
	}
	reply, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": request.ID, "result": result})
	return append(reply, '\n')
}

// probeProgram is a server on stdio that reports its arguments, its folder and its PROBE_ variables.
func probeProgram() {
	seen := sighting{Args: os.Args[1:], Variables: map[string]string{}}
	seen.Folder, _ = os.Getwd()
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PROBE_") {
			seen.Variables[name] = value
		}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		os.Stdout.Write(probeReply(lines.Bytes(), seen))
	}
}

// probeHandler is the same over HTTP, and reports its address and its credentials.
func probeHandler(w http.ResponseWriter, r *http.Request) {
	seen := sighting{Address: r.URL.RequestURI(), Headers: map[string]string{}}
	for name := range r.Header {
		if name == "Authorization" || strings.HasPrefix(name, "X-Probe") {
			seen.Headers[name] = r.Header.Get(name)
		}
	}
	message, _ := io.ReadAll(r.Body)
	reply := probeReply(message, seen)
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case reply == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	}
}
