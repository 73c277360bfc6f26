package gateway

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	queuedLines = 256
	// logPatience is how long a log that nobody reads may hold a server up before its lines are dropped.
	logPatience = 2 * time.Second
)

// logWriter writes lines in the background, so that an agent that does not read stderr freezes nothing.
type logWriter struct {
	// queue ends with an empty string. A line has its line ending.
	queue     chan string
	written   chan struct{}
	isStalled atomic.Bool
}

func newLogWriter(sink io.Writer) *logWriter {
	w := &logWriter{queue: make(chan string, queuedLines), written: make(chan struct{})}
	go func() {
		defer close(w.written)
		for line := <-w.queue; line != ""; line = <-w.queue {
			_, _ = fmt.Fprint(sink, line) // there is nowhere else to say it
		}
	}()
	return w
}

// offer drops the line if the queue is full, and reports whether it was taken.
func (w *logWriter) offer(line string) bool {
	select {
	case w.queue <- line + "\n":
		w.isStalled.Store(false)
		return true
	default:
		return false
	}
}

// write waits for room, unless an earlier wait was in vain.
func (w *logWriter) write(line string) {
	if w.offer(line) || w.isStalled.Load() {
		return
	}
	select {
	case w.queue <- line + "\n":
	case <-time.After(logPatience):
		w.isStalled.Store(true)
	}
}

// close waits for the queued lines, but not for a log that nobody reads.
func (w *logWriter) close() {
	within(logPatience, func() {
		w.queue <- ""
		<-w.written
	})
}
