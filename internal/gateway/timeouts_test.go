package gateway

import (
	"cmp"
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"toolctl/plugins"
	"toolctl/registry"
)

// A stateless client need not begin with a handshake.
func TestAFirstRequestGetsTheTimeOfTheStartAndItsOwn(t *testing.T) {
	for _, want := range []struct {
		method               string
		startup, call, limit time.Duration
	}{
		{"tools/call", 2 * time.Minute, 10 * time.Second, 130 * time.Second},
		{"tools/call", 5 * time.Second, time.Minute, 65 * time.Second},
		{"tools/call", 5 * time.Second, 0, 0},
		{"tools/list", 5 * time.Second, 0, 5 * time.Second},
		{"initialize", 3 * time.Minute, time.Second, 3 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newTap(t, registry.Entry{StartupTimeout: registry.Duration(want.startup), CallTimeout: registry.Duration(want.call)})
			p.clientSays(message(1, `"method":"`+want.method+`"`))
			time.Sleep(cmp.Or(want.limit, time.Hour) - time.Millisecond)
			p.want(want.method, "")
			if time.Sleep(time.Second); (len(p.toClient()) == 1) != (want.limit > 0) {
				t.Errorf("%+v: the client got %q", want, p.toClient())
			}
		})
	}
}

func (p *tap) toClient() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.client
}

// slowStarter is a listener that takes two minutes to start.
type slowStarter struct{ listener }

func (s slowStarter) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(2 * time.Minute):
		return s.listener.Open(ctx, target, sink)
	}
}

func TestARestartMayTakeTheStartupTimeout(t *testing.T) {
	for limit, starts := range map[time.Duration]bool{0: false, 3 * time.Minute: true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRelay(t.Context(), Options{Driver: slowStarter{}, Log: io.Discard, StartupTimeout: limit})
			defer r.log.close()
			c := &control{relay: r, ctx: r.ctx}
			if c.start(); (c.current.Load() != nil) != starts {
				t.Errorf("with a startup_timeout of %v, it should start: %v", limit, starts)
			}
		})
	}
}
