package remote

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// FuzzEvents holds that neither the kind of line ending nor the size of the reads changes what a stream says.
func FuzzEvents(f *testing.F) {
	f.Add("\ufeffid: 1\r\nevent: message\r\ndata: {\r\ndata: }\r\n\r\n: ping\rretry: 20\r\rdata:x\n\ndata: cut")
	read := func(stream io.Reader) (events [][2]string, cursor Cursor) {
		for event := range cursor.Events(stream) {
			events = append(events, [2]string{event.Name, string(event.Data)})
		}
		return events, cursor
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want, wantCursor := read(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)))
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got, cursor := read(source); !slices.Equal(got, want) || cursor != wantCursor {
				t.Errorf("got %q and %v, want %q and %v", got, cursor, want, wantCursor)
			}
		}
	})
}
