package gateway

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"toolctl/internal/activity"
)

const (
	tailLines     = 20
	tailLineWidth = 500
	queuedLines   = 64
	// logPatience is how long a log that nobody reads may hold the server up before its lines are dropped.
	logPatience = 2 * time.Second
)

// serverLog passes a server's log on as redacted plain text, and remembers its end.
type serverLog struct {
	redact func(string) string

	mu      sync.Mutex
	last    []string
	queue   chan string
	stalled bool
	closed  bool
	written chan struct{}
}

func newServerLog(sink io.Writer, redact func(string) string) *serverLog {
	l := &serverLog{redact: redact, queue: make(chan string, queuedLines), written: make(chan struct{})}
	go func() {
		defer close(l.written)
		for line := range l.queue {
			_, _ = io.WriteString(sink, line+"\n") // The relay matters more than its log.
		}
	}()
	return l
}

func (l *serverLog) add(raw []byte) {
	line := activity.Printable(string(raw), l.redact)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if line != "" {
		l.last = append(l.last[max(0, len(l.last)-tailLines+1):], line)
	}
	select {
	case l.queue <- line:
		l.stalled = false
		return
	default:
	}
	if !l.stalled {
		select {
		case l.queue <- line:
		case <-time.After(logPatience):
			l.stalled = true
		}
	}
}

func (l *serverLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := make([]string, len(l.last))
	for i, line := range l.last {
		lines[i] = ansi.Truncate(line, tailLineWidth, "…")
	}
	return strings.Join(lines, "\n")
}

// close waits for the queued lines, but not for a log that nobody reads.
func (l *serverLog) close() {
	l.mu.Lock()
	l.closed = true
	close(l.queue)
	l.mu.Unlock()
	select {
	case <-l.written:
	case <-time.After(logPatience):
	}
}
