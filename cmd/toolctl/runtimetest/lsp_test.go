package runtimetest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const diagnose = `"name":"lsp_diagnostics","arguments":{"file":"a.go"}`

// addSilentProject makes a project whose language server never answers.
func (h *home) addSilentProject() *server {
	must(h.t, h.Write("project/a.go", "package a\n"))
	s := h.addLanguageServer("lang")
	h.toolctl("trust", "--yes")
	return s
}

func TestTheBridgeAnswersMalformedLinesAndGoesOn(t *testing.T) {
	h := newHome(t)
	c := h.start("lsp", "serve")
	c.say("\uFEFF" + request("1", "initialize", handshake("2025-03-26", "test", `{}`)))
	c.reply("1").succeeds()
	c.say(notification("notifications/initialized", ""))
	for _, bad := range []struct{ line, code string }{
		{"{oops\n", "-32700"},
		{"42", "-32600"},
		{strings.Repeat("x", 2<<20), "-32600"},
	} {
		c.say(bad.line)
		c.reply("null").want("error.code", bad.code)
	}
	c.say(batch(request("3", "ping", ""), request("4", "ping", "")))
	c.send("5", "tools/call", diagnose)
	c.hangUp()
	c.wantExit(0)
	c.reply("5").holds("result.structuredContent")
	c.lacks(`"error"`)
	// A batch may be answered as one, or one message at a time.
	if rest := strings.Join(c.texts(), "\n"); !containsAll(rest, []string{`"id":3`, `"id":4`}) {
		t.Errorf("the batch got %s", rest)
	}
}

func TestABridgeCallThatOutlastsTheInputIsNotReady(t *testing.T) {
	h := newHome(t)
	s := h.addSilentProject()
	c := h.connect("lsp", "serve")
	c.send("1", "tools/call", diagnose)
	began := time.Now()
	c.hangUp()
	c.reply("1").want("result.isError", "true").want("result.structuredContent.code", "LSP_NOT_READY")
	wantAtLeast(t, 5*time.Second, began)
	c.wantExit(0)
	s.awaitExit()
}

func TestTheBridgeSpeaksTheModernEraAndCancels(t *testing.T) {
	h := newHome(t)
	s := h.addSilentProject()
	session := connectSDK(t, &mcp.CommandTransport{Command: h.command("lsp", "serve")}, modern, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		params := &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: map[string]any{"file": "a.go"}}
		_, _ = session.CallTool(ctx, params) // The record below says how it ended.
	}()
	s.process(1)
	cancel()
	h.awaitReport("#.outcome", `["cancelled"]`, "activity")
	must(t, session.Close())
}

func TestDisablingTheLastLanguageServerEndsIt(t *testing.T) {
	for _, command := range []string{"serve", "lsp serve"} {
		t.Run(command, func(t *testing.T) {
			h := newHome(t)
			s := h.addSilentProject()
			h.connect(strings.Fields(command)...).send("1", "tools/call", diagnose)
			s.process(1)
			h.toolctl("disable", "lang")
			s.awaitExit()
		})
	}
}
