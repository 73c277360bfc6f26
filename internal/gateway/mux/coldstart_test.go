package mux

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolctl/internal/mcp"
	"toolctl/internal/toolcache"
	"toolctl/registry"
)

// slowRig has an uncached server s that takes a while to start, on a clock of the test's own.
func slowRig(t *testing.T, start time.Duration, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		_, serve := puppet(t)
		r := newRig(t, map[string]InProcess{"s": func(ctx context.Context, in io.Reader, out io.Writer) error {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(start):
				return serve(ctx, in, out)
			}
		}})
		all := entries("s")
		all[0].StartupTimeout = registry.Duration(3 * time.Minute)
		r.Update(all)
		test(r)
	})
}

func TestTheFirstListWaitsAsLongAsTheAgentNeedsAndAllows(t *testing.T) {
	const stateless = `,"_meta":{"` + mcp.KeyStateless + `":true}`
	for _, want := range []struct {
		client, meta string
		start, wait  time.Duration
	}{
		{"claude-code", stateless, 20 * time.Second, 3 * time.Second},
		{"codex-mcp-client", stateless, 20 * time.Second, 20 * time.Second},
		{"codex-mcp-client", stateless, 2 * time.Minute, 25 * time.Second},
		{"codex-mcp-client", "", 20 * time.Second, 8 * time.Second},
		{"qwen-cli-mcp-client-toolctl", "", 20 * time.Second, 20 * time.Second},
	} {
		slowRig(t, want.start, func(r *rig) {
			began := time.Now()
			client, _ := r.greet(`{"clientInfo":{"name":"` + want.client + `"}` + want.meta + `}`)
			if isListed := bytes.Contains(client.listTools(), []byte("s_work")); time.Since(began) != want.wait || isListed != (want.wait == want.start) {
				r.t.Errorf("%+v: waited %v, and the tool is listed: %v", want, time.Since(began), isListed)
			}
			if want.wait == want.start {
				return
			}
			time.Sleep(want.start - want.wait)
			client.next("tools/list_changed")
			if !bytes.Contains(client.listTools(), []byte("s_work")) {
				r.t.Errorf("%+v: the latecomer is not listed", want)
			}
			if want.client != "claude-code" {
				r.awaitLog("restart it if it lacks them")
			}
		})
	}
}

// Over HTTP a subscription has a connection of its own, which never lists.
func TestAListenerThatCameDuringTheWaitHearsOfTheLatecomer(t *testing.T) {
	slowRig(t, 10*time.Second, func(r *rig) {
		listener := r.open(mcp.Front(r.Mux))
		listener.ask("1", "subscriptions/listen", `"notifications":{"toolsListChanged":true},`, emptyObject)
		listener.next("acknowledged")
		listener.next("tools/list_changed")
	})
}

func TestAServerThatListedNothingIsAskedAgain(t *testing.T) {
	_, serve := puppet(t)
	r := newRig(t, map[string]InProcess{"s": serve})
	r.cache["s"] = &toolcache.Lists{}
	r.Update(entries("s"))
	r.rawClient(emptyObject)
	r.await("a start", func() bool { return r.starts["s"] == 1 })
}

func TestAServerThatExitsAfterItsHandshakeIsRetriedEverMoreSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isMended atomic.Bool
		r := newRig(t, map[string]InProcess{"s": scripted(func(method string, _ []byte) string {
			switch {
			case method == "initialize":
				return greeted
			case isMended.Load():
				return listed
			}
			return ""
		})})
		r.Update(entries("s"))
		client := r.rawClient(emptyObject)
		time.Sleep(10 * time.Minute)
		// Seven waits that double take 63.5 s, and then there is one start a minute.
		r.await("16 starts", func() bool { return r.starts["s"] == 16 })
		isMended.Store(true)
		client.next("tools/list_changed")
	})
}
