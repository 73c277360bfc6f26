//go:build interop

package interop

import (
	"net"
	"strings"
	"testing"
	"time"
)

func TestHTTPEntryReachesAServerOfTheOlderTransport(t *testing.T) {
	home := NewHome(t, bin)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())
	_, port, _ := net.SplitHostPort(address)
	server := home.Command("mcp-server-everything", "sse")
	server.Env = append(server.Env, "PORT="+port)
	wait := startAgent(t, server)
	t.Cleanup(func() { _ = wait() }) // the end of the test has killed it
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			check(t, conn.Close())
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}

	toolctl(t, home, "made-up-value-73", "secret", "set", "old")
	url := "http://" + address + "/sse"
	toolctl(t, home, "", "add", "old", "--url", url, "--header", "Authorization: Bearer ${secret:old}")
	const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{}},`
	call := func(meta, tool string) string {
		return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{` + meta + `"name":"` + tool +
			`","arguments":{"message":"hi"}}}` + "\n"
	}
	for _, c := range []struct{ args, input, want string }{
		{"run old", handshake + call("", "echo"), "Echo: hi"},
		{"run old", call(modern, "echo"), "Echo: hi"},
		{"serve", handshake + call("", "old_echo"), "Echo: hi"},
		{"call old echo message=hi", "", "Echo: hi"},
		{"doctor old", "", "1 ready"},
	} {
		if output := toolctl(t, home, c.input, strings.Fields(c.args)...); !strings.Contains(output, c.want) {
			t.Errorf("%s: no %q in its output", c.args, c.want)
		}
	}
}
