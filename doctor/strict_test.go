package doctor_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"toolctl/doctor"
	"toolctl/registry"
)

// The server takes only POST, only at its path with the slash, and only from a client that accepts both kinds of reply.
func TestStrictServerIsAskedOnlyForWhatItAdvertises(t *testing.T) {
	t.Parallel()
	d := newDoctor(t)
	for refusal, path := range map[string]string{
		`{"code":-32601,"message":"unknown method"}`:                                  "/rpc/",
		`{"code":-32602,"message":"invalid params"}`:                                  "/moved",
		`{"code":-32022,"message":"unsupported","data":{"supported":["2025-06-18"]}}`: "/rpc/",
	} {
		var mu sync.Mutex
		var methods []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			request, accept := gjson.ParseBytes(body), r.Header.Get("Accept")
			switch {
			case r.URL.Path == "/moved":
				http.Redirect(w, r, "/rpc/", http.StatusPermanentRedirect)
				return
			case r.Method != http.MethodPost || r.URL.Path != "/rpc/":
				http.NotFound(w, r)
				return
			case !strings.Contains(accept, "application/json") || !strings.Contains(accept, "text/event-stream"):
				w.WriteHeader(http.StatusNotAcceptable)
				return
			}
			method := request.Get("method").Str
			mu.Lock()
			methods = append(methods, method)
			mu.Unlock()
			answer, known := map[string]string{
				"server/discover": `"error":` + refusal,
				"initialize":      `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}`,
				"tools/list":      `"result":{"tools":[{"name":"a.b","inputSchema":{"type":"object"}}]}`,
			}[method]
			if known {
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id").Raw, answer)
			}
		}))
		r := check(t, d, &registry.Entry{Name: "notes", Kind: registry.MCP, URL: server.URL + path})[0]
		server.Close()
		asked := strings.Join(methods, " ")
		if asked != "server/discover initialize notifications/initialized tools/list" || r.Cause != doctor.CauseToolName || !strings.HasPrefix(r.Detail, `"a.b" `) {
			t.Errorf("after %s it asked for %s, and found %+v", refusal, asked, r)
		}
	}
}
