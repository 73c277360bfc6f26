package lsp

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"toolctl/plugins"
)

const frame = "Content-Length: 2\r\n\r\n{}"

func read(output io.Reader) (events []string, cause plugins.Cause) {
	fault := newFrames(output, nil).Read(func(event plugins.Event) {
		events = append(events, map[plugins.EventKind]string{plugins.Noise: "noise "}[event.Kind]+string(event.Data))
	})
	if fault != nil {
		cause = fault.Cause
	}
	return events, cause
}

func TestRead(t *testing.T) {
	for name, test := range map[string]struct {
		output string
		events []string
		cause  plugins.Cause
	}{
		"two messages":         {frame + frame, []string{"{}", "{}"}, ""},
		"letter case and LF":   {"content-LENGTH:2\n\n{}", []string{"{}"}, ""},
		"extra headers":        {"Content-Type: a\r\nContent-Length: 2\r\nX-Content-Length: 9\r\n\r\n{}X-A: b\r\n" + frame, []string{"{}", "{}"}, ""},
		"BOM and line endings": {"\uFEFF" + frame + "\r\n" + frame + "\n", []string{"{}", "{}"}, ""},
		"banner":               {"hello\n\nlevel: 1\nready" + frame, []string{"noise hello", "noise level: 1", "noise ready", "{}"}, ""},
		"only usage":           {"usage", []string{"noise usage"}, ""},
		"cut short":            {"Content-Length: 9\r\n\r\n{", nil, ""},
		"text after a message": {frame + "oh no\n" + frame, []string{"{}", "noise oh no"}, CauseBadFrame},
		"no length":            {frame + "A: b\r\n\r\n{}" + frame, []string{"{}", "noise {}"}, CauseBadFrame},
		"miscounted":           {"Content-Length: 3\r\n\r\n\"é\"", nil, CauseBadFrame},
		"negative":             {"Content-Length: -2\r\n\r\n{}", nil, CauseBadFrame},
		"two lengths":          {"Content-Length: 3\r\n" + frame, nil, CauseBadFrame},
		"huge body":            {"Content-Length: 99999999999999999999\r\n\r\n", nil, plugins.CauseTooLarge},
		"endless line":         {strings.Repeat("x", maxHeader+1), nil, CauseBadFrame},
		"endless header":       {"Content-Length: 2\r\n" + strings.Repeat("A: b\r\n", maxHeader), nil, CauseBadFrame},
	} {
		t.Run(name, func(t *testing.T) {
			for _, output := range []io.Reader{strings.NewReader(test.output), iotest.OneByteReader(strings.NewReader(test.output))} {
				if events, cause := read(output); !slices.Equal(events, test.events) || cause != test.cause {
					t.Errorf("got %q and %q, want %q and %q", events, cause, test.events, test.cause)
				}
			}
		})
	}
}

func TestHeaderAloneTakesNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read(strings.NewReader("Content-Length: 60000000\r\n\r\n{"))
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 1<<20 {
		t.Errorf("allocated %d bytes", taken)
	}
}

func TestWriteThenRead(t *testing.T) {
	messages := []string{"{\n\"a\":\"😀\"}", `"` + strings.Repeat("x", 2*keptBody) + `"`, "{}"}
	var stream bytes.Buffer
	writer := newFrames(nil, &stream)
	for _, message := range messages {
		if err := writer.Write([]byte(message)); err != nil {
			t.Fatal(err)
		}
	}
	if events, cause := read(&stream); !slices.Equal(events, messages) || cause != "" {
		t.Errorf("got %d messages and %q", len(events), cause)
	}
}
