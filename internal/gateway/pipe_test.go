//go:build unix

package gateway

import (
	"io"
	"strings"
	"testing"
)

func TestALanguageServersLogIsCleanedAndNeverFreezesIt(t *testing.T) {
	t.Parallel()
	options, out, log := scripted(`printf 'hun\033[1mter2\n%065533d hunter2\n' 0 >&2; printf raw; exit 3`, "")
	options.In = heldOpen(t, "")
	if err := Pipe(t.Context(), options); err == nil || !strings.Contains(err.Error(), "code 3") || out.String() != "raw" {
		t.Errorf("got %q, %v", out, err)
	}
	if !strings.HasPrefix(log.String(), "***\n") || strings.Contains(log.String(), "hu") {
		t.Errorf("log %q", strings.ReplaceAll(log.String(), "0", ""))
	}

	options, out, _ = scripted(`yes log | head -n 60000 >&2; printf raw`, "")
	unread, sink := io.Pipe()
	defer func() { _ = unread.Close() }()
	options.In, options.Log = heldOpen(t, ""), sink
	if err := Pipe(t.Context(), options); err != nil || out.String() != "raw" {
		t.Errorf("got %q, %v", out, err)
	}
}
