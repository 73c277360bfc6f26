package doctor_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/registry"
)

func TestRemoteFaultsDoNotSpeakOfProcesses(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch request := gjson.ParseBytes(body); {
		case r.URL.Path == "/silent":
			<-r.Context().Done()
		case r.URL.Path != "/noisy":
			w.WriteHeader(http.StatusUnauthorized)
		case request.Get("method").Str == "initialize":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: hello\n\ndata: "+`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{}}}`+"\n\n", request.Get("id").Raw)
		case request.Get("id").Exists():
			w.WriteHeader(http.StatusBadRequest)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(server.Close)
	d := newDoctor(t)
	d.Preparer.Environ = []string{"NOTES_KEY=not-the-right-one"}
	for _, c := range []struct {
		path, transport string
		limit           time.Duration
		says            string
	}{
		{"/silent", "http", 2 * time.Second, "check its url"},
		{"/silent", "sse", 2 * time.Second, "check its url"},
		{"/noisy", "http", time.Minute, "noise among its messages"},
		{"/locked", "http", time.Minute, "correct the variable NOTES_KEY"},
	} {
		r := check(t, d, &registry.Entry{
			Name: "notes", Kind: registry.MCP, Transport: c.transport, URL: server.URL + c.path,
			Headers: map[string]string{"X-Key": "${env:NOTES_KEY}"}, StartupTimeout: registry.Duration(c.limit),
		})[0]
		text := strings.Join([]string{r.Summary, r.Detail, r.Fix}, "\n")
		if !strings.Contains(text, c.says) {
			t.Errorf("%s over %s: want %q in\n%s", c.path, c.transport, c.says, text)
		}
		for _, word := range []string{"started", "stdout", "stderr", "arguments"} {
			if strings.Contains(text, word) {
				t.Errorf("%s over %s: %q in\n%s", c.path, c.transport, word, text)
			}
		}
	}
}
