package gateway

import (
	"cmp"
	"testing"
	"testing/synctest"
	"time"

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
			p.clientSays(rpc(1, `"method":"`+want.method+`"`))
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
