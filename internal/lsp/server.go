package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolctl/internal/activity"
	"toolctl/plugins"
	"toolctl/registry"
)

const (
	// A server that has failed maxCrashes times within crashMemory is left alone until the first is that old.
	maxCrashes  = 4
	crashMemory = 3 * time.Minute
	// defaultCallTimeout ends a call before the 60 s after which most agents give up.
	defaultCallTimeout = 45 * time.Second
	// maxPendingChanges is where starting afresh is cheaper than telling a server of each.
	maxPendingChanges = 5000
)

type serverKey struct{ profile, root string }

// server is a profile at one root, over all its runs.
type server struct {
	serverKey
	// turn is a lock that a context can give up waiting for. Its holder owns the next fields.
	turn       chan struct{}
	definition string
	crashes    []time.Time
	lastCrash  error

	// The pool's lock guards the rest.
	run      *run
	pending  []change
	isBehind bool // it has missed changes
	users    int
	lastUsed time.Time
	idle     *time.Timer
}

// run is a process from before its handshake. It goes on starting when the call that needed it gives up.
type run struct {
	cancel context.CancelFunc
	// ready is closed when session or err is set.
	ready   chan struct{}
	session *session
	err     error
}

func callLimit(entry *registry.Entry) time.Duration {
	return cmp.Or(time.Duration(entry.CallTimeout), defaultCallTimeout)
}

// with runs use on a file's server once that is in step with the disk, and again on a new process if that one dies.
func (p *Pool) with(ctx context.Context, profile Profile, path string, use func(context.Context, *session) error) error {
	if profile.Withheld != nil {
		return errorf(CodeUnavailable, "language server %q: %v", profile.Name, profile.Withheld)
	}
	noteUsage(ctx, profile.Name)
	srv, err := p.acquire(serverKey{profile.Name, p.rootOf(profile.Entry, path)})
	if err != nil {
		return err
	}
	defer p.release(srv)
	limited, cancel := context.WithTimeout(ctx, callLimit(profile.Entry))
	defer cancel()
	select {
	case srv.turn <- struct{}{}:
		defer func() { <-srv.turn }()
		var mayRetry bool
		if mayRetry, err = p.attempt(limited, srv, profile, path, use); mayRetry {
			_, err = p.attempt(limited, srv, profile, path, use)
		}
	case <-limited.Done():
		err = errorf(CodeNotReady, "language server %q is busy with another call; ask again shortly", profile.Name)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return classify(profile.Entry, err)
}

func (p *Pool) attempt(ctx context.Context, srv *server, profile Profile, path string, use func(context.Context, *session) error) (mayRetry bool, err error) {
	s, err := p.sessionOf(ctx, srv, profile)
	if err != nil {
		return false, err
	}
	if err := s.catchUp(ctx, p.takeChanges(srv, s), path); err != nil {
		p.retire(srv)
		return ctx.Err() == nil, err
	}
	err = use(ctx, s)
	if err != nil && (s.hasEnded() || errors.Is(err, errOutdated)) {
		return ctx.Err() == nil, p.crashed(srv, p.withLog(cmp.Or(s.endedWith(), err), s))
	}
	return false, err
}

func (s *session) endedWith() error {
	if s.hasEnded() {
		return s.fault
	}
	return nil
}

func (p *Pool) crashed(srv *server, err error) error {
	p.retire(srv)
	srv.crashes, srv.lastCrash = append(srv.crashes, time.Now()), err
	return err
}

func (p *Pool) withLog(err error, s *session) error {
	lines := slices.DeleteFunc(s.lastLines(), func(line string) bool { return line == "" })
	if len(lines) == 0 {
		return err
	}
	for i := 0; i < len(lines) && p.options.Redact != nil; i++ {
		lines[i] = p.options.Redact(lines[i]) // Half a secret would not be recognised later.
	}
	return fmt.Errorf("%w (its log ends: %.600s)", err, strings.Join(lines[max(0, len(lines)-3):], " | "))
}

// classify gives an error its code.
func classify(entry *registry.Entry, err error) error {
	if _, hasCode := errors.AsType[*Error](err); hasCode || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errorf(CodeTimeout, "language server %q did not answer within %s; ask again, or raise its call_timeout", entry.Name, callLimit(entry))
	}
	code := CodeUnavailable
	if fault, ok := errors.AsType[*plugins.Fault](err); ok && fault.Cause == CauseTimeout {
		code = CodeTimeout
	}
	return errorf(code, "language server %q: %v", entry.Name, err)
}

// sessionOf starts the server if need be, and waits until it has loaded.
func (p *Pool) sessionOf(ctx context.Context, srv *server, profile Profile) (*session, error) {
	definition := string(encode(profile.Entry))
	p.mu.Lock()
	r, isBehind := srv.run, srv.isBehind
	p.mu.Unlock()
	if definition != srv.definition {
		srv.definition, srv.crashes, isBehind = definition, nil, true
	}
	switch s := r.started(); {
	case isBehind:
		p.retire(srv)
		r = nil
	case s != nil && s.hasEnded():
		_ = p.crashed(srv, p.withLog(s.fault, s))
		r = nil
	}
	if r == nil {
		srv.crashes = slices.DeleteFunc(srv.crashes, func(at time.Time) bool { return time.Since(at) > crashMemory })
		if len(srv.crashes) >= maxCrashes {
			return nil, errorf(CodeUnavailable, "language server %q failed %d times and is not started for %s; run toolctl doctor. It last said: %v",
				profile.Name, len(srv.crashes), (crashMemory - time.Since(srv.crashes[0])).Round(time.Second), srv.lastCrash)
		}
		var err error
		if r, err = p.launch(srv, profile); err != nil {
			return nil, err
		}
	}
	select {
	case <-r.ready:
	case <-ctx.Done():
		return nil, errorf(CodeNotReady, "language server %q is still starting; ask again shortly", profile.Name)
	}
	if r.err != nil {
		return nil, p.crashed(srv, r.err)
	}
	if s := r.session; s.habits.loaded != nil {
		return s, s.await(ctx, func() (string, time.Duration) { return s.habits.loaded(s) })
	}
	return r.session, nil
}

// started is nil until the handshake has succeeded.
func (r *run) started() *session {
	if r != nil {
		select {
		case <-r.ready:
			return r.session
		default:
		}
	}
	return nil
}

func (p *Pool) launch(srv *server, profile Profile) (*run, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.standings[profile.Name]
	if now.isStopped {
		return nil, errorf(CodeUnavailable, "language server %q was stopped by the user; run toolctl start %[1]s", profile.Name)
	}
	if err := p.makeRoom(); err != nil {
		return nil, err
	}
	if now.processes++; now.processes == 1 {
		p.options.Recorder.State(profile.Name, activity.Starting, "")
	}
	p.standings[profile.Name] = now
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{cancel: cancel, ready: make(chan struct{})}
	srv.run, srv.pending, srv.isBehind = r, nil, false
	p.processes.Go(func() { p.live(ctx, r, profile, srv.root) })
	return r, nil
}

func (p *Pool) handshake(ctx context.Context, profile Profile, root string) (*session, error) {
	target, err := profile.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	log := func(line string) {
		p.options.Recorder.Log(profile.Name, []byte(line))
		if p.options.Log != nil {
			p.options.Log(profile.Name, line)
		}
	}
	for expected := habitsOfCommand(target); ; {
		s := newSession(profile.Entry, root, expected, log)
		if err := s.start(ctx, p.options.Driver, target); err != nil {
			return nil, p.withLog(err, s)
		}
		// Behind a wrapper a server is known only now, too late for its options.
		actual := habitsOfHello(s.hello)
		if expected.program != "" || actual.program == "" {
			return s, nil
		}
		s.stop()
		expected = actual
	}
}

// retire ends the server's process in the background. The next call starts another.
func (p *Pool) retire(srv *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	srv.halt()
}

func (srv *server) halt() {
	if srv.run != nil {
		srv.run.cancel()
		srv.run, srv.pending = nil, nil
	}
}

// caller is a session whose errors have codes.
type caller struct{ *session }

func (c caller) Call(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit(c.entry))
	defer cancel()
	answer, err := c.ask(ctx, method, params)
	if refused, ok := errors.AsType[*refusal](err); ok && !refused.isInternal() {
		return errorf(CodeInput, "language server %q %v", c.entry.Name, err)
	}
	if err == nil && result != nil && answer.Exists() {
		if err = json.Unmarshal([]byte(answer.Raw), result); err != nil {
			err = fmt.Errorf("its answer to %s cannot be read: %w", method, err)
		}
	}
	return classify(c.entry, err)
}
