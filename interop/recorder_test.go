//go:build interop

package interop

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"toolctl/internal/testkit"
)

// recorder notes what each server was really given, as lines of "arg TEXT", "env NAME=VALUE" and "header NAME: VALUE".
type recorder struct {
	// command is a stdio server whose first argument is the name to record under.
	command string
	// url, followed by such a name, leads to the everything server.
	url string
	dir string
}

// startEverything serves the real everything server over streamable HTTP until the test ends.
func startEverything(t *testing.T) *url.URL {
	t.Helper()
	return startEverythingOver(t, "streamableHttp", "/mcp")
}

func startEverythingOver(t *testing.T, transport, path string) *url.URL {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().(*net.TCPAddr)
	check(t, free.Close())

	check(t, testkit.CheckOffline())
	home := NewHome(t, bin)
	home.Env = append(home.Env, fmt.Sprint("PORT=", address.Port))
	server := home.Command("mcp-server-everything", transport)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, server.Start())
	t.Cleanup(func() { _ = errors.Join(server.Process.Kill(), server.Wait()) })
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		connection, err := net.Dial("tcp", address.String())
		if err == nil {
			check(t, connection.Close())
			return &url.URL{Scheme: "http", Host: address.String(), Path: path}
		}
		if time.Now().After(deadline) {
			t.Fatalf("the everything server does not listen: %v", err)
		}
	}
}

func newRecorder(t *testing.T, everything *url.URL) *recorder {
	t.Helper()
	r := &recorder{dir: t.TempDir()} // outside the home, since it will hold the secret
	r.command = filepath.Join(r.dir, "recording-server")
	script := fmt.Sprintf(`#!/bin/sh
record='%s'/$1; shift
{ printf 'arg %%s\n' "$@"; env | sed 's/^/env /'; } >"$record.$$" && mv "$record.$$" "$record"
exec '%s'
`, r.dir, testkit.Executable(bin, "stub-server"))
	// A child that another test forks meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(r.command, []byte(script), 0o755)
	syscall.ForkLock.RUnlock()
	check(t, err)

	proxy := &httputil.ReverseProxy{
		Rewrite:      func(request *httputil.ProxyRequest) { request.Out.URL, request.Out.Host = everything, "" },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	var writing sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name, isServer := strings.CutPrefix(request.URL.Path, "/mcp/")
		if !isServer {
			http.NotFound(w, request) // agents probe for OAuth metadata
			return
		}
		if request.Method == http.MethodPost {
			var lines strings.Builder
			for header := range request.Header {
				fmt.Fprintf(&lines, "header %s: %s\n", header, request.Header.Get(header))
			}
			writing.Lock()
			if err := os.WriteFile(filepath.Join(r.dir, filepath.Base(name)), []byte(lines.String()), 0o600); err != nil {
				t.Error(err)
			}
			writing.Unlock()
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.url = server.URL + "/mcp/"
	return r
}

// want checks that the server was given each of the lines.
func (r *recorder) want(t *testing.T, server string, lines ...string) {
	t.Helper()
	record, err := os.ReadFile(filepath.Join(r.dir, server))
	if err != nil {
		t.Errorf("%s was never reached: %v", server, err)
		return
	}
	for _, line := range lines {
		if !strings.Contains("\n"+string(record), "\n"+line+"\n") {
			t.Errorf("%s was not given %q, but:\n%s", server, line, record)
		}
	}
}
