package front

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"toolctl/plugins"
)

const (
	// maxUnread is how many bytes may wait for a client before its response is broken off.
	maxUnread = plugins.MaxMessageSize
	// heartbeat keeps clients and proxies from giving up on a silent response.
	heartbeat = 15 * time.Second
)

// stream is the queue between the driver and one HTTP response.
type stream struct {
	ready chan struct{}

	mu     sync.Mutex
	queue  []entry
	unread int
	// owed counts the answers to come. The last one closes the stream.
	owed   int
	closed bool
}

type entry struct {
	message  []byte
	isAnswer bool
}

func newStream() *stream { return &stream{ready: make(chan struct{}, 1)} }

func (s *stream) push(message []byte, isAnswer bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return
	case s.unread > maxUnread:
		s.queue, s.closed = nil, true
	default:
		s.queue, s.unread = append(s.queue, entry{message, isAnswer}), s.unread+len(message)
		if isAnswer {
			s.owed--
			s.closed = s.owed == 0
		}
	}
	s.wake()
}

func (s *stream) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.wake()
}

func (s *stream) isOpen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.closed
}

func (s *stream) take() (entries []entry, isLast bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, s.queue, s.unread = s.queue, nil, 0
	return entries, s.closed
}

// response writes a stream as JSON if an answer is all there is to say, and as events otherwise.
type response struct {
	http.ResponseWriter
	// onAnswer, unless nil, sees each answer before the client does. The status counts only if no event was sent yet.
	onAnswer  func(answer []byte) (changed []byte, status int)
	streaming bool
}

// relay returns when the stream is complete or the client has gone.
func (r *response) relay(ctx context.Context, s *stream) {
	defer s.close()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if !r.send([]byte(": waiting\n\n")) {
				return
			}
		case <-s.ready:
			entries, isLast := s.take()
			for _, e := range entries {
				if !r.write(e) {
					return
				}
			}
			if isLast {
				return
			}
		}
	}
}

// write reports whether the response can take more.
func (r *response) write(e entry) bool {
	status := http.StatusOK
	if e.isAnswer && r.onAnswer != nil {
		e.message, status = r.onAnswer(e.message)
	}
	if e.isAnswer && !r.streaming {
		writeJSON(r.ResponseWriter, status, e.message)
		return false
	}
	return r.send([]byte("event: message\ndata: "), e.message, []byte("\n\n"))
}

// send begins the events if need be, and reports whether the client took the parts.
func (r *response) send(parts ...[]byte) bool {
	if !r.streaming {
		r.streaming = true
		r.Header().Set("Content-Type", "text/event-stream")
		r.Header().Set("Cache-Control", "no-store")
		r.Header().Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(r.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(transferWait))
	for _, part := range parts {
		if _, err := r.Write(part); err != nil {
			return false
		}
	}
	return control.Flush() == nil
}

func writeJSON(w http.ResponseWriter, status int, message []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(message)))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferWait))
	w.WriteHeader(status)
	_, _ = w.Write(message) // A client that has gone needs no answer.
}
