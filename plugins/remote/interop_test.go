//go:build interop

package remote_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/testkit"
	"toolctl/plugins"
	"toolctl/plugins/remote"
)

func startEverything(t *testing.T, mode, address string) (stop func()) {
	_, port, _ := net.SplitHostPort(address)
	command := exec.Command("mcp-server-everything", mode)
	command.Dir = t.TempDir()
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + command.Dir, "PORT=" + port}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	t.Cleanup(stop)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return stop
		}
	}
	t.Fatal("the server did not listen")
	return nil
}

func TestEverythingServerAcrossARestart(t *testing.T) {
	if err := testkit.CheckOffline(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		mode, transport, path string
	}{{"streamableHttp", "http", "/mcp"}, {"sse", "sse", "/sse"}, {"sse", "http", "/sse"}} {
		t.Run(c.transport+" to "+c.mode, func(t *testing.T) {
			t.Parallel()
			free := serve(t, nil)
			free.Close()
			address := strings.TrimPrefix(free.URL, "http://")
			stop := startEverything(t, c.mode, address)
			session, err := connect(t, plugins.Target{Transport: c.transport, URL: free.URL + c.path})
			if err != nil {
				t.Fatal(err)
			}
			callEcho := func() {
				t.Helper()
				result, err := session.Client.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]any{"message": "a\nb"}})
				if err != nil || result.Content[0].(*mcp.TextContent).Text != "Echo: a\nb" {
					t.Fatalf("got %v, %v", result, err)
				}
			}
			callEcho()
			if c.mode == "streamableHttp" {
				mistaken := plugins.Target{Transport: "sse", URL: free.URL + c.path}
				expectFault(t, mistaken, remote.CauseWrongTransport, 400, `transport = "http"`)
			}
			expectFault(t, plugins.Target{Transport: c.transport, URL: free.URL}, remote.CauseWrongPath, 404, "path to "+c.path)
			stop()
			startEverything(t, c.mode, address)
			callEcho()
		})
	}
}
