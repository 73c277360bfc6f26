//go:build unix

package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/plugins"
	"toolctl/plugins/stdio"
)

func call(id, method string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q}`+"\n", id, method)
}

// scripted relays to a shell script in which $0 is the reply to request 1.
func scripted(script, input string) (options Options, out, log *bytes.Buffer) {
	out, log = new(bytes.Buffer), new(bytes.Buffer)
	return Options{
		Driver: stdio.Driver{},
		Target: plugins.Target{Name: "notes", Command: "sh", Args: []string{"-c", script, reply}},
		In:     strings.NewReader(input), Out: out, Log: log,
		Redact:    func(text string) string { return strings.ReplaceAll(text, "hunter2", "***") },
		ReplyWait: time.Hour,
	}, out, log
}

const reply = `{"result":{"n":9007199254740993, "z":1.0,"a":"\u00e9"},"jsonrpc":"2.0","id":1}`

// heldOpen is input from an agent that stays.
func heldOpen(t *testing.T, input string) io.Reader {
	rest, writer := io.Pipe()
	t.Cleanup(func() { _ = writer.Close() })
	return io.MultiReader(strings.NewReader(input), rest)
}

func wantErrors(t *testing.T, out *bytes.Buffer, ids string, says ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, gjson.Get(line, "id").Raw)
		for _, text := range says {
			if !gjson.Valid(line) || !strings.Contains(gjson.Get(line, "error.message").Str, text) || strings.Contains(line, "hunter2") {
				t.Errorf("%s is no redacted error that says %q", line, text)
			}
		}
	}
	if strings.Join(got, " ") != ids {
		t.Errorf("answered %v, want %s", got, ids)
	}
}

func TestRepliesOutliveTheInputAndOnlyProtocolReachesTheAgent(t *testing.T) {
	t.Parallel()
	options, out, log := scripted(`echo banner hunter2; read -r line; printf 'hun\033[1mter2\a\n' >&2; sleep 1; printf '%s\n' "$0"; cat`, "\uFEFF"+call("1.0", "ping"))
	if err := Run(t.Context(), options); err != nil || out.String() != reply+"\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if !strings.Contains(log.String(), "banner ***\n") || !strings.Contains(log.String(), "*** \n") {
		t.Errorf("log %q", log)
	}
}

func TestMessagesCrossUnchangedBothWays(t *testing.T) {
	input := reply + "\n[" + reply + "," + reply + "]\n" + `{"jsonrpc":"2.0","method":"x","params":["` + strings.Repeat(`é\"`, 1<<20) + "\"]}\n" +
		call("5", "roots/list") + `{"jsonrpc":"2.0","id":5,"result":{}}` + "\n"
	options, out, _ := scripted("cat", input)
	if err := Run(t.Context(), options); err != nil || out.String() != input {
		t.Errorf("got %d bytes of %d, %v", out.Len(), len(input), err)
	}
}

func TestDeathAnswersEveryPendingRequest(t *testing.T) {
	options, out, _ := scripted(`read -r a; read -r b; echo bad key hunter2 >&2; exit 3`, "")
	options.In = heldOpen(t, call(`"a"`, "tools/call")+"["+strings.TrimSpace(call("9007199254740993", "ping"))+"]\n")
	if fault, ok := errors.AsType[*plugins.Fault](Run(t.Context(), options)); !ok || fault.ExitCode != 3 {
		t.Errorf("Run returned %v", fault)
	}
	wantErrors(t, out, `"a" 9007199254740993`, `server "notes"`, "code 3", "bad key ***")
}

// A probe's error is hidden by the agent, so the initialize that follows must hear the cause too.
func TestFailureBeforeTheFirstRequestIsKeptForIt(t *testing.T) {
	for says, run := range map[string]func(Options) error{
		"code 1": func(o Options) error { return Run(t.Context(), o) },
		"not found in PATH": func(o Options) error {
			o.Target.Command = "no-such-server"
			return Run(t.Context(), o)
		},
		"secret *** is not set": func(o Options) error { return Refuse(t.Context(), o, errors.New("secret hunter2 is not set")) },
	} {
		options, out, _ := scripted("exit 1", "")
		options.In = io.MultiReader(strings.NewReader(call("0", "server/discover")), slow{}, heldOpen(t, call("1", "initialize")))
		if run(options) == nil {
			t.Errorf("%s: no error", says)
		}
		wantErrors(t, out, "0 1", says)
	}
}

// slow is an agent's pause for thought.
type slow struct{}

func (slow) Read([]byte) (int, error) {
	time.Sleep(2 * stragglerWait)
	return 0, io.EOF
}

func TestWaitForRepliesIsBounded(t *testing.T) {
	options, out, _ := scripted("cat >/dev/null", call("1", "ping"))
	options.ReplyWait = 300 * time.Millisecond
	if Run(t.Context(), options) == nil {
		t.Error("no error")
	}
	wantErrors(t, out, "1", "did not answer within 300ms")
}

func TestCancelledRequestsAndSubscriptionsAreNotAwaited(t *testing.T) {
	options, out, _ := scripted("cat >/dev/null", call("1", "tools/call")+call("2", "subscriptions/listen")+
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	if err := Run(t.Context(), options); err != nil || out.Len() > 0 {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestBadInputIsRefusedAndTheRelayGoesOn(t *testing.T) {
	huge := `{"jsonrpc":"2.0","id":7,"method":"x","params":"` + strings.Repeat("x", plugins.MaxMessageSize) + "\"}\n"
	options, out, _ := scripted("cat", "hello\n \n"+huge+`{"id":8,"method":"ping"}`+"\n"+reply)
	if err := Run(t.Context(), options); err != nil || !strings.HasSuffix(out.String(), reply+"\n") {
		t.Fatalf("got %.500q, %v", out, err)
	}
	out.Truncate(out.Len() - len(reply+"\n"))
	wantErrors(t, out, "null 7 8", "toolctl: ")
}

func TestEndsWithoutAnAgent(t *testing.T) {
	const deaf = `printf '%s\n' "$0"; exec sleep 1000`
	flood := call("2", "ping") + `{"jsonrpc":"2.0","method":"x","params":"` + strings.Repeat("x", 4<<20) + "\"}\n"
	for name, leave := range map[string]func(context.CancelFunc, *os.File){
		"context":       func(cancel context.CancelFunc, _ *os.File) { cancel() },
		"output closed": func(_ context.CancelFunc, out *os.File) { _ = out.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, _, _ := scripted(deaf, flood)
			ours, theirs, _ := os.Pipe()
			defer func() { _, _ = ours.Close(), theirs.Close() }()
			options.Out = theirs
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				_, _ = ours.Read(make([]byte, 1))
				leave(cancel, ours)
			}()
			if err := Run(ctx, options); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestUnreadLogDoesNotFreezeTheServer(t *testing.T) {
	t.Parallel()
	options, out, _ := scripted(`read -r line; yes log | head -n 60000 >&2; printf '%s\n' "$0"; cat`, call("1", "ping"))
	unread, log := io.Pipe()
	defer func() { _ = unread.Close() }()
	options.Log = log
	if err := Run(t.Context(), options); err != nil || out.String() != reply+"\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
