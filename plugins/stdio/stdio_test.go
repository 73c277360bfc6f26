//go:build unix

package stdio

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolctl/plugins"
)

const reply = `{"jsonrpc":"2.0","id":1,"result":{}}`

type recording struct {
	mu     sync.Mutex
	lines  map[plugins.EventKind][]string
	closed chan *plugins.Fault
}

// open runs a shell script in which $0 is a reply.
func open(t *testing.T, script string) (plugins.Conn, *recording) {
	t.Helper()
	t.Parallel()
	r := &recording{lines: map[plugins.EventKind][]string{}, closed: make(chan *plugins.Fault, 1)}
	conn, err := Driver{}.Open(t.Context(), plugins.Target{Command: "sh", Args: []string{"-c", script, reply}}, func(event plugins.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lines[plugins.Closed] != nil {
			t.Errorf("event after Closed: %+v", event)
		}
		r.lines[event.Kind] = append(r.lines[event.Kind], string(event.Data))
		if event.Kind == plugins.Closed {
			r.closed <- event.Fault
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, r
}

func (r *recording) want(t *testing.T, kind plugins.EventKind, want ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.lines[kind]; !slices.Equal(got, want) {
		t.Errorf("events of kind %d: got %d, %.100q; want %.100q", kind, len(got), got[:min(len(got), 10)], want[:min(len(want), 10)])
	}
}

func TestNoiseIsToldFromMessages(t *testing.T) {
	const echo = `got {"jsonrpc":"2.0","id":1,"method":"initialize"}`
	_, r := open(t, `printf '\357\273\277%s\r\n\nready\n{"level":"info"}\nloading...%s  \n[%s]\n`+echo+`\n%s' "$0" "$0" "$0" "$0"`)
	<-r.closed
	r.want(t, plugins.Message, reply, reply, "["+reply+"]", reply)
	r.want(t, plugins.Noise, "\uFEFF", "ready", `{"level":"info"}`, "loading...", echo)
}

func TestAllOfStderrPrecedesTheExit(t *testing.T) {
	_, r := open(t, `sleep 100 & yes log | head -n 60000 >&2; printf 'key %0200000d\nno token' 0 >&2; exit 3`)
	if fault := <-r.closed; fault == nil || fault.Cause != plugins.CauseExited || fault.ExitCode != 3 || fault.Fix == "" {
		t.Errorf("closed with %+v", fault)
	}
	r.want(t, plugins.Stderr, append(slices.Repeat([]string{"log"}, 60000), "key [line cut]", "no token")...)
}

func TestEndlessLineEndsTheConnection(t *testing.T) {
	_, r := open(t, `exec cat /dev/zero`)
	if fault := <-r.closed; fault == nil || fault.Cause != plugins.CauseTooLarge {
		t.Errorf("closed with %+v", fault)
	}
}

func TestClosedOutputEndsTheConnection(t *testing.T) {
	_, r := open(t, `exec sleep 100 >&-`)
	if fault := <-r.closed; fault == nil || fault.Cause != CauseStreamClosed {
		t.Errorf("closed with %+v", fault)
	}
}

func TestConcurrentSendsStayWhole(t *testing.T) {
	conn, r := open(t, `head -n 4`)
	large := `{"jsonrpc":"2.0",` + "\n" + `"id":1,"result":"` + strings.Repeat("x", 3<<20) + `"}`
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			if err := conn.Send(t.Context(), []byte(large)); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	<-r.closed
	r.want(t, plugins.Message, slices.Repeat([]string{strings.Replace(large, "\n", " ", 1)}, 4)...)
}

func TestSendToAServerThatDoesNotRead(t *testing.T) {
	conn, r := open(t, `exec sleep 100`)
	if fault, ok := errors.AsType[*plugins.Fault](conn.Send(t.Context(), make([]byte, plugins.MaxMessageSize+1))); !ok || fault.Cause != plugins.CauseTooLarge {
		t.Errorf("a message over the limit gave %v", fault)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := conn.Send(ctx, make([]byte, 4<<20)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Send returned %v", err)
	}
	if err := errors.Join(conn.Close(), conn.Close()); err != nil {
		t.Error(err)
	}
	if fault := <-r.closed; fault != nil {
		t.Errorf("Close gave the fault %v", fault)
	}
}

func TestOpenReportsAFault(t *testing.T) {
	_, err := Driver{}.Open(t.Context(), plugins.Target{Command: "no-such-server"}, nil)
	if fault, ok := errors.AsType[*plugins.Fault](err); !ok || fault.Cause != plugins.CauseCommandMissing || fault.Fix == "" {
		t.Errorf("got %v", err)
	}
}
