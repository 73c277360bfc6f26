package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// listener answers every request but a call, and tells which methods it has heard.
type listener struct {
	heard chan string
	sink  plugins.Sink
}

func (l listener) Open(_ context.Context, _ plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	return listener{l.heard, sink}, nil
}

func (l listener) Send(_ context.Context, message []byte) error {
	envelope := rpc.Peek(message)
	l.heard <- string(envelope.Method) + string(rpc.Get(message, "params", "uri"))
	if envelope.IsRequest() && !envelope.Calls("tools/call") {
		l.sink(plugins.Event{Kind: plugins.Message, Data: rpc.Response(envelope.ID, []byte("{}"))})
	}
	return nil
}

func (l listener) Close() error {
	l.sink(plugins.Event{Kind: plugins.Closed})
	return nil
}

func TestARestartReplaysTheSetUpAndNoCall(t *testing.T) {
	store, server := activity.Store{Dir: t.TempDir()}, listener{heard: make(chan string, 32)}
	recorder := activity.Open(store.Dir, nil)
	defer recorder.Close()
	in, agent := io.Pipe()
	replies, out := io.Pipe()
	go func() {
		_ = out.CloseWithError(Run(t.Context(), Options{Driver: server, Target: plugins.Target{Name: "notes"}, In: in, Out: out, Log: io.Discard, Recorder: recorder}))
	}()
	answers := make(chan []string)
	go func() {
		var lines []string
		for scanner := bufio.NewScanner(replies); scanner.Scan(); {
			lines = append(lines, scanner.Text())
		}
		answers <- lines
	}()
	for _, message := range []string{
		`"id":1,"method":"initialize"`, `"method":"notifications/initialized"`,
		`"id":2,"method":"resources/subscribe","params":{"uri":"a"}`, `"id":3,"method":"resources/subscribe","params":{"uri":"b"}`,
		`"id":4,"method":"resources/unsubscribe","params":{"uri":"a"}`, `"id":5,"method":"tools/call","params":{"name":"slow"}`,
	} {
		fmt.Fprintf(agent, `{"jsonrpc":"2.0",%s}`+"\n", message)
		<-server.heard
	}
	var processes []activity.Process
	for ; len(processes) == 0 || len(processes[0].Servers) == 0; time.Sleep(time.Millisecond) {
		processes, _ = store.Processes()
	}
	for i, want := range []string{activity.Stopped, activity.Running} {
		processes, _ = store.Processes()
		if got, err := store.Order(t.Context(), processes[0], activity.Order{Server: "notes", Start: i == 1}); err != nil || got.State != want {
			t.Fatalf("got %v, %v; want %s", got, err, want)
		}
	}
	_ = agent.Close()
	if lines := <-answers; len(lines) != 5 || !strings.Contains(lines[4], "toolctl start notes") {
		t.Errorf("the agent got %q", lines)
	}
	var replayed []string
	for len(server.heard) > 0 {
		replayed = append(replayed, <-server.heard)
	}
	if !slices.Equal(replayed, []string{"initialize", "notifications/initialized", `resources/subscribe"b"`}) {
		t.Errorf("the new server heard %q", replayed)
	}
}
