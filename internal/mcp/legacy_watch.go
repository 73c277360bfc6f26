package mcp

import (
	"bytes"
	"fmt"
	"time"

	"toolctl/internal/rpc"
)

const (
	// allLists is no resource's URI.
	allLists = ""
	// A subscription that the server ends is opened again after a wait that doubles between these two.
	firstRewatchWait = 500 * time.Millisecond
	lastRewatchWait  = 30 * time.Second
)

// watch is a subscriptions/listen request that is kept open for a legacy client.
type watch struct {
	uri        string
	filter, id []byte
	// askers has the ids of the resources/subscribe requests that await the acknowledgement.
	askers [][]byte
	// accepted is set once the server has agreed, so any later acknowledgement ends a gap.
	accepted bool
	wait     time.Duration
}

func (f *legacyFront) watchLists() {
	var filter []byte
	for _, list := range announced {
		if isTrue(f.greeting, "capabilities", list.Capability(), "listChanged") {
			filter = rpc.With(filter, list.changeFilter(), []byte("true"))
		}
	}
	if filter != nil && f.watches[allLists] == nil {
		f.listen(&watch{uri: allLists, filter: filter})
	}
}

func (f *legacyFront) subscribe(id []byte, uri string) {
	switch w := f.watches[uri]; {
	case uri == allLists:
		f.toClient(failure(id, rpc.CodeInvalidParams, "resources/subscribe needs a uri"))
	case w == nil:
		f.listen(&watch{uri: uri, filter: fmt.Appendf(nil, `{"resourceSubscriptions":[%s]}`, rpc.Quote(uri)), askers: [][]byte{id}})
	case w.accepted:
		f.toClient(rpc.Response(id, []byte(emptyObject)))
	default:
		w.askers = append(w.askers, id)
	}
}

func (f *legacyFront) unsubscribe(uri string) {
	w := f.watches[uri]
	if w == nil || uri == allLists {
		return
	}
	f.drop(w, reply{message: rpc.Response(w.id, []byte(emptyObject))})
	// The Go SDK's server stops sending list changes when any subscription of the connection ends.
	if all := f.watches[allLists]; all != nil && f.awaited[rpc.Key(all.id)] != nil {
		f.withdraw(all.id, "the subscription is being renewed")
		all.wait = 0
		f.listenLater(all)
	}
}

func (f *legacyFront) listen(w *watch) {
	f.watches[w.uri] = w
	opened := time.Now()
	w.id = f.call("subscriptions/listen", rpc.With(rpc.Object("notifications", w.filter), "_meta", f.stamp(nil)), func(answer reply) {
		switch {
		case w.accepted:
			if time.Since(opened) > lastRewatchWait {
				w.wait = 0
			}
			f.listenLater(w)
		case answer.result() != nil:
			f.drop(w, notSubscribable())
		default:
			f.drop(w, answer)
		}
	})
}

func (f *legacyFront) listenLater(w *watch) {
	w.wait = min(max(2*w.wait, firstRewatchWait), lastRewatchWait)
	f.after(w.wait, func() {
		if f.watches[w.uri] == w {
			f.listen(w)
		}
	})
}

func notSubscribable() reply {
	return reply{message: failure(nil, rpc.CodeInvalidParams, "the server offers no subscription to this resource")}
}

func (f *legacyFront) drop(w *watch, answer reply) {
	delete(f.watches, w.uri)
	f.withdraw(w.id, "the client has unsubscribed")
	for _, id := range w.askers {
		f.relay(id, answer)
	}
}

func (f *legacyFront) acknowledged(id, granted []byte) {
	for _, w := range f.watches {
		switch {
		case !bytes.Equal(w.id, id):
		case w.uri != allLists && len(uris(granted)) == 0:
			f.drop(w, notSubscribable())
		case w.accepted:
			f.announceGap(w, granted)
		default:
			for _, asker := range w.askers {
				f.toClient(rpc.Response(asker, []byte(emptyObject)))
			}
			w.accepted, w.askers = true, nil
		}
	}
}

// announceGap has the client look again at whatever may have changed while nobody listened.
func (f *legacyFront) announceGap(w *watch, granted []byte) {
	if w.uri != allLists {
		f.toClient(rpc.Request(nil, "notifications/resources/updated", rpc.Object("uri", rpc.Quote(w.uri))))
	}
	for _, list := range announced {
		if isTrue(granted, list.changeFilter()) {
			f.toClient(rpc.Request(nil, list.ChangeMethod(), nil))
		}
	}
}
