package tools

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	diagnose = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"lsp_diagnostics","arguments":{"file":"a.go"}}}` + "\n"
)

// converse gives the bridge all of its input at once, and returns its lines as an array.
func converse(t *testing.T, input string, grace time.Duration, diagnose func(context.Context) error) gjson.Result {
	t.Helper()
	engine := newScripted(t, map[string]string{"a.go": source}, nil)
	engine.diagnose = diagnose
	var out bytes.Buffer
	if err := Serve(t.Context(), NewServer(engine, "1"), strings.NewReader(input), &out, grace); err != nil {
		t.Fatal(err)
	}
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", ",") + "]")
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestMalformedLinesAreAnsweredAndPassed(t *testing.T) {
	batch := `[{"jsonrpc":"2.0","id":3,"method":"ping"},{"jsonrpc":"2.0","id":4,"method":"ping"}]` + "\n"
	out := converse(t, "\uFEFF"+opening+"{oops\n\n42\n"+strings.Repeat("x", 2*maxLine)+"\n"+batch+diagnose, time.Hour, nil)
	if got := out.Get(`[#.error.code,#(id==2).result.structuredContent.diagnostics,#(0.id>2).#]`).Raw; got != `[[-32700,-32600,-32600],[],2]` {
		t.Errorf("got %s of %s", got, out)
	}
}

func TestACallThatOutlastsTheInputIsNotReady(t *testing.T) {
	out := converse(t, opening+diagnose, time.Millisecond, hang)
	if got := out.Get(`#(id==2).result.[isError,structuredContent.code]`).Raw; got != `[true,"LSP_NOT_READY"]` {
		t.Errorf("got %s", out)
	}
}

func TestTheNewestProtocolAndCancellation(t *testing.T) {
	engine := newScripted(t, map[string]string{"a.go": source}, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reached, served := make(chan error, 1), make(chan error)
	engine.diagnose = func(ctx context.Context) error {
		cancel()
		reached <- hang(ctx)
		return ctx.Err()
	}
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { served <- Serve(t.Context(), NewServer(engine, "1"), serverIn, serverOut, time.Hour) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "t"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(clientIn), Writer: clientOut}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if version := session.InitializeResult().ProtocolVersion; version < "2026" {
		t.Errorf("the session speaks %s", version)
	}
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "lsp_diagnostics", Arguments: map[string]any{"file": "a.go"}}); err == nil {
		t.Error("a cancelled call succeeded")
	}
	<-reached
	clientOut.Close()
	if err := <-served; err != nil {
		t.Error(err)
	}
	serverOut.Close()
}
