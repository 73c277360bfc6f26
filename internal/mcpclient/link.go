package mcpclient

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"toolctl/plugins"
)

const (
	// tailLines and maxLineLength bound the evidence. Both are well above what is worth showing,
	// so that the caller can redact first and shorten afterwards without cutting a secret in two.
	tailLines     = 100
	maxLineLength = 32 << 10
	// exitGrace is how long a failed write waits for the exit that explains it.
	exitGrace = 2 * time.Second
)

// Evidence is what a server did besides answering. It is not redacted.
type Evidence struct {
	// Stderr holds the last lines of the server's log.
	Stderr []string
	// FirstNoise is the first of NoiseLines lines that stood where a message should be.
	FirstNoise string
	NoiseLines int
}

// link is one connection of a driver, with the evidence that it gave.
type link struct {
	conn     plugins.Conn
	incoming chan jsonrpc.Message
	// ended is closed when nothing more will be read: by the Closed event, or by close.
	ended   chan struct{}
	endOnce sync.Once

	mu       sync.Mutex
	evidence Evidence
	// fatal is why the connection ended by itself, and failure is the latest fault that left it open.
	fatal, failure *plugins.Fault
	// greeting is the result of the latest initialize or server/discover.
	greeting []byte
}

func dial(ctx context.Context, driver plugins.Driver, target plugins.Target) (*link, error) {
	// The queue lets a server speak before Open returns, and before the SDK reads.
	l := &link{incoming: make(chan jsonrpc.Message, 64), ended: make(chan struct{})}
	conn, err := driver.Open(ctx, target, l.receive)
	l.conn = conn
	return l, err
}

func (l *link) receive(event plugins.Event) {
	if event.Kind == plugins.Message {
		// The decoded message refers to the bytes, which are the driver's.
		if message, err := jsonrpc.DecodeMessage(bytes.Clone(event.Data)); err == nil {
			l.push(message)
			return
		}
		event.Kind = plugins.Noise
	}
	l.record(event)
	switch {
	case event.Kind == plugins.Closed:
		l.end()
	case event.Kind == plugins.Failed && event.Fault != nil:
		if id, err := jsonrpc.MakeID(gjson.ParseBytes(event.Data).Value()); err == nil && id.IsValid() {
			go l.fail(id, event.Fault)
		}
	}
}

func (l *link) record(event plugins.Event) {
	line := string(event.Data[:min(len(event.Data), maxLineLength)])
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := &l.evidence; event.Kind {
	case plugins.Stderr:
		e.Stderr = append(e.Stderr[max(0, len(e.Stderr)+1-tailLines):], line)
	case plugins.Noise:
		if e.NoiseLines++; e.NoiseLines == 1 {
			e.FirstNoise = line
		}
	case plugins.Failed:
		l.failure = event.Fault
	case plugins.Closed:
		l.fatal = event.Fault
	}
}

// fail answers a request on behalf of the server that never got it.
func (l *link) fail(id jsonrpc.ID, fault *plugins.Fault) {
	if fault.Cause == plugins.CauseUndelivered || fault.Cause == plugins.CauseExited {
		select {
		case <-l.ended:
		case <-time.After(exitGrace):
		}
	}
	l.push(&jsonrpc.Response{ID: id, Error: fault})
}

func (l *link) push(message jsonrpc.Message) {
	select {
	case l.incoming <- message:
	case <-l.ended:
	}
}

func (l *link) end() { l.endOnce.Do(func() { close(l.ended) }) }

func (l *link) close() error {
	l.end()
	if l.conn == nil {
		return nil
	}
	return l.conn.Close()
}

func (l *link) snapshot() Evidence {
	l.mu.Lock()
	defer l.mu.Unlock()
	evidence := l.evidence
	evidence.Stderr = slices.Clone(evidence.Stderr)
	return evidence
}

func (l *link) faults() (fatal, failure *plugins.Fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal, l.failure
}
