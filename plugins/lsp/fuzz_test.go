package lsp

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"toolctl/plugins"
)

// FuzzFrames holds that any output gives only JSON, which survives being framed again and read a byte at a time.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("banner\nContent-Length: 2\r\nContent-Type: x\r\n\r\n{}content-length:3\n\n[1]Content-Length: 9\r\n\r\n{"))
	messagesOf := func(output io.Reader) (messages []string) {
		_ = newFrames(output, io.Discard).Read(func(event plugins.Event) {
			if event.Kind == plugins.Message {
				messages = append(messages, string(event.Data))
			}
		})
		return messages
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		var again bytes.Buffer
		messages, writer := messagesOf(bytes.NewReader(output)), newFrames(&again, &again)
		for _, message := range messages {
			if err := writer.Write([]byte(message)); err != nil || !json.Valid([]byte(message)) {
				t.Fatalf("%q is no message: %v", message, err)
			}
		}
		if got := messagesOf(iotest.OneByteReader(&again)); !slices.Equal(got, messages) {
			t.Errorf("got %q, want %q", got, messages)
		}
	})
}
