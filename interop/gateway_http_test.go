//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"toolctl/internal/rpc"
	"toolctl/internal/testkit"
)

const subjectPrefix = "subject_"

// startHTTPGateway serves the Go SDK's conformance server, whose path it returns too.
func startHTTPGateway(t *testing.T) (home *testkit.Home, server, address, token string) {
	t.Helper()
	folder := t.TempDir()
	if err := testkit.Build(folder, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"); err != nil {
		t.Fatal(err)
	}
	home, err := testkit.NewHome(t.TempDir(), bin)
	if err != nil {
		t.Fatal(err)
	}
	home.Env = append(home.Env, "TOOLCTL_STORE=file")
	toolctl, server := testkit.Executable(bin, "toolctl"), testkit.Executable(folder, "everything-server")
	if _, err := home.Run("", toolctl, "add", "subject", "--", server); err != nil {
		t.Fatal(err)
	}
	printed, err := home.Command(toolctl, "serve", "--print-token").Output()
	if err != nil {
		t.Fatal(err)
	}
	gateway := home.Command(toolctl, "serve", "--http", "0")
	output, err := gateway.StdoutPipe()
	if err == nil {
		err = gateway.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if gateway.Process.Signal(os.Interrupt) != nil {
			_ = gateway.Process.Kill()
		}
		_ = gateway.Wait()
	})
	if address, err = bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return home, server, strings.TrimSpace(address), strings.TrimSpace(string(printed))
}

func TestServerConformance(t *testing.T) {
	home, server, address, token := startHTTPGateway(t)
	direct, all := passedScenarios(t, home, serveDirectly(t, home, server))
	relayed, report := passedScenarios(t, home, unprefixed(t, address, token))
	t.Logf("%d scenarios pass directly, and %d through the gateway", len(direct), len(relayed))
	if len(direct) == 0 {
		t.Fatal(all)
	}
	if lost := slices.DeleteFunc(direct, func(name string) bool { return slices.Contains(relayed, name) }); len(lost) > 0 {
		t.Errorf("these fail only through the gateway: %q\n%s", lost, report)
	}
}

func passedScenarios(t *testing.T, home *testkit.Home, address string) (names []string, output string) {
	t.Helper()
	output, _ = home.Run("", "conformance", "server", "--suite", "all", "--url", address) // It fails if any scenario does.
	for _, match := range regexp.MustCompile(`(?m)^\S+ (\S+): (\d+) passed, (\d+) failed`).FindAllStringSubmatch(output, -1) {
		if match[2] != "0" && match[3] == "0" {
			names = append(names, match[1])
		} else {
			t.Logf("%s: %s", address, match[0])
		}
	}
	return names, output
}

func serveDirectly(t *testing.T, home *testkit.Home, server string) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	command := home.Command(server, "-http", address, "-stateless=false")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return "http://" + address + "/mcp"
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// unprefixed is a proxy that adds the token and the server's prefix, since the suite knows neither. Host and Origin cross.
func unprefixed(t *testing.T, address, token string) string {
	t.Helper()
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = target
			r.Out.Header.Set("Authorization", "Bearer "+token)
			if r.Out.Body == nil {
				return
			}
			body, _ := io.ReadAll(r.Out.Body)
			for _, path := range [][]string{{"params", "name"}, {"params", "ref", "name"}} {
				if name, isNamed := rpc.Text(rpc.Get(body, path...)); isNamed {
					body = rpc.Set(body, rpc.Quote(subjectPrefix+name), path...)
				}
			}
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Header.Get("Content-Type") != "application/json" {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Header.Del("Content-Length")
			r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"`+subjectPrefix), []byte(`"`))))
			return err
		},
	})
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL + "/mcp"
}

// The commands are those of docs/gateway-http.md.
func TestAgentsConnectOverHTTP(t *testing.T) {
	home, _, address, token := startHTTPGateway(t)
	home.Env = append(home.Env, "TOOLCTL_GATEWAY="+token)
	const header = "Authorization: Bearer ${TOOLCTL_GATEWAY}"
	for agent, args := range map[string][]string{
		"claude": {"--scope", "user", "--transport", "http", "toolctl", address, "--header", header},
		"codex":  {"toolctl", "--url", address, "--bearer-token-env-var", "TOOLCTL_GATEWAY"},
	} {
		t.Run(agent, func(t *testing.T) {
			if _, err := home.Run("", agent, append([]string{"mcp", "add"}, args...)...); err != nil {
				t.Fatal(err)
			}
			wantConnected(t, home, agent, "toolctl")
		})
	}
	if files, err := home.FilesContaining(token); err != nil || len(files) > 0 {
		t.Errorf("the token is in %q: %v", files, err)
	}
}
