package rpc

import (
	"io"
	"sync"
)

// joinedSize is the size up to which copying a message is cheaper than a second write for its line ending.
const joinedSize = 32 << 10

// LineWriter writes whole lines, and is safe for concurrent use.
type LineWriter struct {
	mu     sync.Mutex
	sink   io.Writer
	joined []byte
	err    error
}

// NewLineWriter returns a writer that buffers nothing between calls.
func NewLineWriter(sink io.Writer) *LineWriter { return &LineWriter{sink: sink} }

// WriteLine writes the line and an LF. After a failure, which may have left half a line, every call fails.
func (w *LineWriter) WriteLine(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && len(line) > joinedSize {
		_, w.err = w.sink.Write(line)
		line = nil
	}
	if w.err == nil {
		w.joined = append(append(w.joined[:0], line...), '\n')
		_, w.err = w.sink.Write(w.joined)
	}
	return w.err
}
