package runtimetest

import (
	"fmt"
	"testing"
)

// view is a way in which an agent reaches the server named s.
type view struct {
	args []string
	// prefix stands before the names of the server's tools.
	prefix string
}

var (
	launcher = view{args: []string{"run", "s"}}
	gateway  = view{args: []string{"serve"}, prefix: "s_"}
)

// inBothViews runs a test under run and under serve, each time in a new home.
func inBothViews(t *testing.T, test func(*home, view)) {
	t.Parallel()
	for _, v := range []view{launcher, gateway} {
		t.Run(v.args[0], func(t *testing.T) { test(newHome(t), v) })
	}
}

func (v view) tool(name string) string { return v.prefix + name }

// tools returns the names as wantTools and awaitTools take them.
func (v view) tools(names ...string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, fmt.Sprintf("%q", v.tool(name)))
	}
	return batch(quoted...)
}

// tellToken has every call answered with the process's variable TOKEN, which shows how it was started.
func (s *server) tellToken() *server {
	s.on("tools/call", func(p *process, call message) {
		call.answer(fmt.Sprintf(`{"content":[],"token":%q}`, p.token))
	})
	return s
}

// awaitHealth waits for what list says of the server s.
func (h *home) awaitHealth(status string) {
	h.t.Helper()
	h.awaitReport(`#(name=="s").health.status`, status, "list")
}
