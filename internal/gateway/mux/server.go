package mux

import (
	"errors"
	"fmt"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/toolcache"
	"toolctl/registry"
)

// The wait before another start doubles between these two.
const (
	firstBackoff = 500 * time.Millisecond
	lastBackoff  = time.Minute
)

const quickFailure = 500 * time.Millisecond

// server is one definition, which outlives its processes. Its methods need the lock.
type server struct {
	mux   *Mux
	entry *registry.Entry
	// lists is nil until it is known. It is replaced, and never changed.
	lists   *toolcache.Lists
	process *process
	retired bool
	// stalls says that nobody waits for its first lists, since an earlier wait was in vain.
	stalls bool

	// failures counts those since the last answered call. failure is the latest.
	failures int
	failure  error
	retryAt  time.Time
}

func newServer(m *Mux, entry *registry.Entry) *server {
	s := &server{mux: m, entry: entry}
	// A mask may stand in a name, a URI or a schema, so masked lists count as none.
	// So do empty ones, since no call would ever start that server and bring them up to date.
	if lists := m.options.Load(entry); lists != nil && !lists.Redacted && len(lists.Tools)+len(lists.Prompts)+len(lists.Resources)+len(lists.Templates) > 0 {
		s.lists = usable(lists, s.warn)
	} else if m.options.Stalls != nil {
		s.stalls = m.options.Stalls(entry)
	}
	return s
}

func (s *server) isStopped() bool { return s.mux.stopped[s.entry.Name] }

var errStopped = errors.New("it was stopped")

func (s *server) stoppedError() error {
	return fmt.Errorf("%w; run toolctl start %s", errStopped, s.entry.Name)
}

func (s *server) restingState() string {
	if s.isStopped() {
		return activity.Stopped
	}
	return activity.Idle
}

func (s *server) report(state, detail string) {
	s.mux.options.Recorder.State(s.entry.Name, state, detail)
}

// warn needs no lock.
func (s *server) warn(err error) {
	line := s.mux.explain(s.entry.Name, err)
	s.mux.options.Log(line)
	s.mux.options.Recorder.Log(s.entry.Name, []byte(line))
}

// unavailable says why the server takes no call now, if it does not.
func (s *server) unavailable() error {
	switch wait := time.Until(s.retryAt); {
	case s.mux.closed:
		return errClosed
	case s.retired:
		return errRedefined
	case s.isStopped():
		return s.stoppedError()
	case s.process == nil && wait > 0:
		return fmt.Errorf("%w (it can be started again in %v)", s.failure, wait.Truncate(time.Second)+time.Second)
	}
	return nil
}

// startIfNeeded starts a server that no call is waiting for: to learn its lists, or to keep up subscriptions.
func (s *server) startIfNeeded() {
	if s.mux.greeter == nil || s.unavailable() != nil {
		return
	}
	if len(s.subscriptions()) > 0 {
		s.start(s.mux.greeter).wanted = true
	} else if s.lists == nil {
		s.start(s.mux.greeter)
	}
}

func (s *server) subscriptions() map[string]bool {
	uris := map[string]bool{}
	for c := range s.mux.clients {
		for uri, name := range c.subscriptions {
			if name == s.entry.Name {
				uris[uri] = true
			}
		}
	}
	return uris
}

// start returns the running process, or else a new one that is told of the client, which may be nil.
func (s *server) start(c *client) *process {
	if s.process == nil {
		s.process = newProcess(s, c)
		s.report(activity.Starting, "")
		p, earlier, exit := s.process, s.mux.exits[s.entry.Name], make(chan struct{})
		s.mux.exits[s.entry.Name] = exit
		s.mux.running.Go(func() {
			defer close(exit)
			if earlier != nil {
				<-earlier // It may still hold a port or a lock.
			}
			p.run()
		})
	}
	return s.process
}

// halt ends the process, if there is one, and fails its calls with the reason.
func (s *server) halt(reason error) {
	if s.process != nil {
		s.process.end(reason)
		s.process = nil
	}
	s.mux.checkListed()
}

var (
	errRedefined = errors.New("its definition changed during the call; call again if that is safe")
	errRemoved   = errors.New("it was turned off or removed during the call")
)

func (s *server) retire(hasSuccessor bool) {
	reason := errRedefined
	if !hasSuccessor {
		reason = errRemoved
		s.report(activity.Gone, "")
	}
	s.retired = true
	s.halt(reason)
	for c := range s.mux.clients {
		if l := c.lanes[s]; l != nil {
			delete(c.lanes, s)
			s.mux.running.Go(func() { l.close(reason) })
		}
	}
}

// fail ends the process and holds off the next. One crash of a server that has worked costs no wait.
func (s *server) fail(failure error) {
	wait := min(firstBackoff<<min(s.failures, 10), lastBackoff)
	if s.failures == 0 && s.process.ready && s.lists != nil && len(s.subscriptions()) == 0 {
		wait = 0
	}
	// A quick failure holds nobody up, and once it is mended the first list should have the server's tools.
	if time.Since(s.process.since) > quickFailure {
		s.noteStall()
	}
	s.failures, s.failure, s.retryAt = s.failures+1, failure, time.Now().Add(wait)
	s.halt(failure)
	s.warn(failure)
	s.report(activity.Backoff, s.mux.options.Redact(failure.Error()))
	time.AfterFunc(wait, func() {
		s.mux.mu.Lock()
		defer s.mux.mu.Unlock()
		s.startIfNeeded()
	})
}
