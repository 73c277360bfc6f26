package gateway

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"toolctl/internal/rpc"
)

// request is one of the agent's requests that awaits its response.
type request struct {
	// id is raw JSON, as the agent spelled it.
	id    string
	order int
	// probe marks server/discover. An agent hides its error and goes on to initialize.
	probe bool
	// endless marks a subscription, which is answered only when it ends.
	endless bool
	call    toolUse
}

// pending is a set of requests, safe for concurrent use.
type pending struct {
	mu       sync.Mutex
	requests map[string]request
	added    int
	// awaited counts the requests that are not endless; idle, once made, is set when there are none.
	awaited int
	idle    *latch
}

func newPending() *pending { return &pending{requests: map[string]request{}} }

func (p *pending) add(envelope rpc.Envelope, call toolUse) {
	key := rpc.Key(envelope.ID)
	next := request{id: key, call: call, probe: envelope.Calls("server/discover"), endless: envelope.Calls("subscriptions/listen")}
	if key != string(envelope.ID) {
		next.id = string(envelope.ID)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, taken := p.requests[key]; taken {
		return
	}
	p.added++
	next.order = p.added
	p.requests[key] = next
	if !next.endless {
		p.awaited++
	}
}

func (p *pending) take(id []byte) (request, bool) {
	key := rpc.Key(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	taken, found := p.requests[key]
	delete(p.requests, key)
	if found && !taken.endless {
		if p.awaited--; p.awaited == 0 && p.idle != nil {
			p.idle.set()
		}
	}
	return taken, found
}

func (p *pending) has(id []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, found := p.requests[rpc.Key(id)]
	return found
}

// list returns the requests in the order in which they came.
func (p *pending) list() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.requests), func(a, b request) int { return cmp.Compare(a.order, b.order) })
}

// drained returns a channel that is closed when only endless requests are left.
func (p *pending) drained() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = newLatch(); p.awaited == 0 {
		p.idle.set()
	}
	return p.idle.done
}

// latch is an event that happens once and can be waited for.
type latch struct {
	done chan struct{}
	once sync.Once
}

func newLatch() *latch { return &latch{done: make(chan struct{})} }

func (l *latch) set() { l.once.Do(func() { close(l.done) }) }

func (l *latch) isSet() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}
