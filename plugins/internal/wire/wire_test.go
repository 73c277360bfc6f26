package wire

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"
)

// loop receives the last thing that was sent on it.
type loop struct{ packed []byte }

func (l *loop) SendMsg(m any) error {
	l.packed = m.(*wrapperspb.BytesValue).GetValue()
	return nil
}

func (l *loop) RecvMsg(m any) error {
	m.(*wrapperspb.BytesValue).Value = l.packed
	return nil
}

// FuzzRead holds that no bytes from a driver crash the host, and that any bytes cross unchanged.
func FuzzRead(f *testing.F) {
	type header struct{ Text string }
	f.Add([]byte{5, 1, 0, 0, 0, 1, 'x', '\xff'})
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := &loop{data}
		_, _, _ = Read[header](stream)
		if err := Write(stream, Frame{Type: Event, Kind: 2, Data: data}, &header{string(data)}); err != nil {
			t.Fatal(err)
		}
		frame, got, err := Read[header](stream)
		if err != nil || frame.Type != Event || frame.Kind != 2 || !bytes.Equal(frame.Data, data) || got.Text != string(data) {
			t.Fatalf("got %v, %v, %v", frame, got, err)
		}
	})
}
