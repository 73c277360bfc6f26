package rpc

import (
	"context"
	"errors"
)

// MaxQueuedBytes bounds what waits for one end to read it.
const MaxQueuedBytes = 128 << 20

// ErrBackedUp means that MaxQueuedBytes are waiting already.
var ErrBackedUp = errors.New("too many messages are waiting for it to read them; wait for its answers, or restart it")

// outbox is a Peer's queue. The Peer's lock guards it.
type outbox struct {
	messages []outgoing
	size     int
	// drained is nil unless a goroutine is sending, which closes it when the queue is empty.
	drained chan struct{}
}

type outgoing struct {
	message []byte
	ids     [][]byte
}

func (o *outbox) clear() { o.messages, o.size = nil, 0 }

// Post queues a message, which it keeps. ids are those of the requests in it, as given to Expect.
func (p *Peer) Post(message []byte, ids ...[]byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.err != nil:
		return p.err
	case p.outbox.size >= MaxQueuedBytes:
		return ErrBackedUp
	}
	p.outbox.messages = append(p.outbox.messages, outgoing{message, ids})
	p.outbox.size += len(message)
	if p.outbox.drained == nil {
		p.outbox.drained = make(chan struct{})
		go p.drain()
	}
	return nil
}

// Flush waits until all that was posted has left, or the context ends.
func (p *Peer) Flush(ctx context.Context) {
	p.mu.Lock()
	drained := p.outbox.drained
	p.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-ctx.Done():
	}
}

func (p *Peer) drain() {
	for {
		next, found := p.nextToSend()
		if !found {
			return
		}
		if err := p.options.Send(next.message); err != nil {
			for _, id := range next.ids {
				p.Fail(id, err)
			}
		}
	}
}

// nextToSend marks the requests in the next message as sent. If there is no message, it ends the draining.
func (p *Peer) nextToSend() (outgoing, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := &p.outbox
	for len(o.messages) > 0 {
		next := o.messages[0]
		o.messages[0] = outgoing{}
		o.messages = o.messages[1:]
		o.size -= len(next.message)

		isWanted := len(next.ids) == 0
		for _, id := range next.ids {
			if r := p.open.Get(id); r != nil {
				r.isSent, isWanted = true, true
			}
		}
		// A batch is sent whole, even if its requests have ended.
		if isWanted || next.message[0] == '[' {
			return next, true
		}
	}
	close(o.drained)
	o.drained = nil
	return outgoing{}, false
}
