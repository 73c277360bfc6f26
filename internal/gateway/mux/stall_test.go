package mux

import (
	"context"
	"io"
	"testing"

	"toolctl/internal/toolcache"
	"toolctl/secrets"
)

func TestAHungServerHoldsUpOnlyOneLaunch(t *testing.T) {
	cache, entry := toolcache.Cache{Dir: t.TempDir()}, entries("slow")[0]
	_, serve := puppet(t)
	recovered := make(chan struct{})
	launch := func() *rig {
		r := newRig(t, map[string]InProcess{"slow": func(ctx context.Context, in io.Reader, out io.Writer) error {
			select {
			case <-ctx.Done():
				return nil
			case <-recovered:
				return serve(ctx, in, out)
			}
		}})
		r.options.Stalls, r.options.NoteStall = cache.Stalls, cache.NoteStall
		r.Update(entries("slow"))
		return r
	}
	first := launch()
	first.rawClient(emptyObject)
	first.await("the note", func() bool { return cache.Stalls(entry) })
	first.Close()

	second := launch()
	client := second.rawClient(emptyObject)
	client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if len(client.heard) != 1 {
		t.Fatal("the list was put off")
	}
	client.next(`"tools":[]`)
	close(recovered)
	client.next("tools/list_changed")
	client.say(`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	client.next("slow_work")

	must(t, cache.Save(entry, &toolcache.Lists{}, &secrets.Redactor{}))
	if cache.Stalls(entry) {
		t.Error("the note outlived a listing")
	}
}
