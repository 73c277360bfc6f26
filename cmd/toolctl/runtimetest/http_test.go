package runtimetest

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const gatewayToken = "a-token-for-these-tests"

// httpGateway is a `toolctl serve --http`, which several clients can share.
type httpGateway struct {
	*session
	url string
}

func (h *home) serveHTTP() *httpGateway {
	h.t.Helper()
	_, err := h.Run(gatewayToken, binary, "secret", "set", "gateway-token")
	must(h.t, err)
	s := h.start("serve", "--http", "0")
	return &httpGateway{session: s, url: s.next("http://").text}
}

// authorized is a transport that adds the gateway's token.
type authorized struct{}

func (authorized) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+gatewayToken)
	return http.DefaultTransport.RoundTrip(r)
}

// httpClient carries a client's lines over Streamable HTTP.
type httpClient struct {
	*client
	ctx       context.Context
	url       string
	sessionID string
}

// join connects one more client. A modern one says nothing until the test does.
func (g *httpGateway) join(era, capabilities string) *client {
	g.t.Helper()
	c := &httpClient{client: &client{mailbox: newMailbox(g.t)}, ctx: g.t.Context(), url: g.url}
	c.say = c.post
	c.hangUp = func() { c.exchange(http.MethodDelete, "") }
	if era == modern {
		c.beModern("test", capabilities)
		return c.client
	}
	c.greet(era, "test", capabilities)
	c.exchange(http.MethodGet, "")
	return c.client
}

// post waits until a notification or a response is accepted, which keeps their order. A request may stay open.
func (c *httpClient) post(line string) {
	method := gjson.Get(line, "method").Str
	if method != "" && method != "initialize" && gjson.Get(line, "id").Exists() {
		go c.exchange(http.MethodPost, line)
		return
	}
	c.exchange(http.MethodPost, line)
}

// exchange returns once the response has begun. Its messages, or the failure, go to the mailbox.
func (c *httpClient) exchange(verb, line string) {
	r, err := http.NewRequestWithContext(c.ctx, verb, c.url, strings.NewReader(line))
	if err != nil {
		c.receive(err.Error())
		return
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	method := gjson.Get(line, "method").Str
	if c.sessionID != "" {
		r.Header.Set("Mcp-Session-Id", c.sessionID)
	} else if method != "initialize" {
		r.Header.Set("MCP-Protocol-Version", modern)
		r.Header.Set("Mcp-Method", method)
		r.Header.Set("Mcp-Name", gjson.Get(line, "params.name").Str)
	}
	answer, err := authorized{}.RoundTrip(r) //nolint:bodyclose // The goroutine below closes it.
	if err != nil {
		c.receive(err.Error())
		return
	}
	if method == "initialize" {
		c.sessionID = answer.Header.Get("Mcp-Session-Id")
	}
	go func() {
		defer answer.Body.Close()
		eachLine(answer.Body, func(line string) {
			data := strings.TrimPrefix(line, "data: ")
			if strings.HasPrefix(data, "{") {
				c.receive(data)
			}
		})
	}()
}
