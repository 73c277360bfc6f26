package gateway

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"toolctl/internal/termtext"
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
	redact    func([]byte) []byte
	redacting sync.Mutex

	mu      sync.Mutex
	last    []string
	queue   chan string
	stalled bool
	closed  bool
	written chan struct{}
}

func newServerLog(sink io.Writer, redact func([]byte) []byte) *serverLog {
	l := &serverLog{redact: redact, queue: make(chan string, queuedLines), written: make(chan struct{})}
	go func() {
		defer close(l.written)
		for line := range l.queue {
			_, _ = io.WriteString(sink, line+"\n") // The relay matters more than its log.
		}
	}()
	return l
}

// clean redacts text and removes whatever a terminal would act on.
func (l *serverLog) clean(text []byte) string {
	redacted := l.hide(text)
	plain := plainText(redacted)
	if plain == redacted {
		return plain
	}
	return l.hide([]byte(plain)) // A colour code may have split a secret.
}

// Printable redacts a server's text, and removes whatever a terminal would act on.
func Printable(text string, redact func([]byte) []byte) string {
	return (&serverLog{redact: redact}).clean([]byte(text))
}

func plainText(text string) string { return termtext.ReplaceControls(ansi.Strip(text), " ") }

func (l *serverLog) hide(text []byte) string {
	if l.redact == nil {
		return string(text)
	}
	l.redacting.Lock()
	defer l.redacting.Unlock()
	return string(l.redact(text))
}

func (l *serverLog) add(raw []byte) {
	line := l.clean(raw)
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
