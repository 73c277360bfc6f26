package lsp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/plugins"
	"toolctl/registry"
)

// faulty is a driver of servers that misbehave as their command says. The tests run on a fake clock.
type faulty struct{ started, running, cancelled atomic.Int32 }

type faultyConn struct {
	*faulty
	fault string
	sink  plugins.Sink
	end   sync.Once
}

func (f *faulty) Open(_ context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	f.started.Add(1)
	f.running.Add(1)
	return &faultyConn{faulty: f, fault: target.Command, sink: sink}, nil
}

func (c *faultyConn) Close() error {
	c.end.Do(func() {
		c.running.Add(-1)
		c.sink(plugins.Event{Kind: plugins.Closed})
	})
	return nil
}

func (c *faultyConn) say(format string, args ...any) {
	c.sink(plugins.Event{Kind: plugins.Message, Data: fmt.Appendf(nil, "{"+format+"}", args...)})
}

func (c *faultyConn) Send(_ context.Context, data []byte) error {
	message := gjson.ParseBytes(data)
	id, document := message.Get("id").Raw, message.Get("params.textDocument")
	push := func(version int64, list string) {
		c.say(`"method":"textDocument/publishDiagnostics","params":{"uri":%s,"version":%d,"diagnostics":[%s]}`, document.Get("uri").Raw, version, list)
	}
	const finding = `{"message":"broken","range":{"start":{"line":-1}}}`
	switch method, version := message.Get("method").Str, document.Get("version").Int(); {
	case c.fault == "mute":
	case method == "initialize":
		c.say(`"id":%s,"result":{"capabilities":{"diagnosticProvider":%t}}`, id, strings.HasPrefix(c.fault, "pull"))
	case method == "$/cancelRequest":
		c.cancelled.Add(1)
	case method == "textDocument/diagnostic":
		switch c.fault {
		case "pull-clean":
			c.say(`"id":%s,"result":{"items":[]}`, id)
		case "pull-warning":
			c.say(`"id":%s,"result":{"items":[{"severity":2}]}`, id)
		case "pull-null":
			c.say(`"id":%s,"result":null`, id)
		case "pull-garbled":
			c.say(`"id":%s,"result":{"items":[`, id)
		case "pull-crash":
			_ = c.Close()
		}
	case strings.HasPrefix(c.fault, "unversioned") && document.Exists():
		pushLater := func(delay time.Duration, list string) {
			time.AfterFunc(delay, func() {
				c.say(`"method":"textDocument/publishDiagnostics","params":{"uri":%s,"diagnostics":[%s]}`, document.Get("uri").Raw, list)
			})
		}
		switch {
		case method == "textDocument/didClose":
			pushLater(100*time.Millisecond, "")
		case c.fault == "unversioned-once" && version > 1:
		case strings.Contains(string(data), "wrong") || c.fault == "unversioned-dependent" && version > 1:
			pushLater(5*time.Second, finding)
		default:
			pushLater(2*time.Second, "")
		}
	case method == "textDocument/didOpen":
		switch c.fault {
		case "old-version":
			push(version-1, "")
		case "late":
			push(version, "")
			time.AfterFunc(3*time.Second, func() { push(version, finding) })
		case "indexing", "indexed":
			c.say(`"method":"$/progress","params":{"token":1,"value":{"kind":"begin","title":"Indexing"}}`)
			push(version, "")
			if c.fault == "indexed" {
				time.AfterFunc(20*time.Second, func() {
					push(version, finding)
					c.say(`"method":"$/progress","params":{"token":1,"value":{"kind":"end"}}`)
				})
			}
		}
	case id != "":
		c.say(`"id":%s,"result":null`, id)
	}
	return nil
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return ""
}

func faultyPool(t *testing.T, faults ...string) (*Pool, *faulty) {
	t.Helper()
	root, driver := t.TempDir(), &faulty{}
	write(t, filepath.Join(root, "a.lua"), "x")
	var profiles []Profile
	for _, fault := range faults {
		profile := Profile{
			Entry:   &registry.Entry{Name: fault, Languages: []string{"lua"}, RootMarkers: []string{"mark"}},
			Prepare: func(context.Context) (plugins.Target, error) { return plugins.Target{Command: fault}, nil },
		}
		if fault == "withheld" {
			profile.Withheld = errors.New("not trusted")
		}
		profiles = append(profiles, profile)
	}
	pool := NewPool(Options{Root: root, Driver: driver, Idle: 10 * time.Minute, Profiles: func() []Profile { return profiles }})
	t.Cleanup(func() {
		if pool.Close(); driver.running.Load() != 0 {
			t.Errorf("%d servers outlive the pool", driver.running.Load())
		}
	})
	return pool, driver
}

func TestNoFaultReadsAsClean(t *testing.T) {
	for faults, want := range map[string]struct {
		code         string
		found, notes int
	}{
		"": {code: CodeUnavailable}, "withheld": {code: CodeUnavailable}, "mute": {code: CodeTimeout},
		"silent": {code: CodeNotReady}, "old-version": {code: CodeNotReady}, "indexing": {code: CodeNotReady},
		"late": {found: 1}, "indexed": {found: 1},
		"pull-hang": {code: CodeTimeout}, "pull-null": {code: CodeNotReady},
		"pull-garbled": {code: CodeUnavailable}, "pull-crash": {code: CodeUnavailable},
		"pull-clean pull-hang": {code: CodeTimeout}, "late pull-hang": {found: 1, notes: 1}, "pull-clean withheld": {notes: 1},
	} {
		t.Run(faults, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, driver := faultyPool(t, strings.Fields(faults)...)
				found, err := pool.Diagnostics(t.Context(), "a.lua")
				if codeOf(err) != want.code || len(found.Diagnostics) != want.found || len(found.Notes) != want.notes {
					t.Errorf("got %+v, %v (%s); want %+v", found, err, codeOf(err), want)
				}
				if synctest.Wait(); strings.Contains(faults, "hang") && driver.cancelled.Load() != 1 {
					t.Error("the request was not cancelled")
				}
			})
		})
	}
}

func TestPushAboutAnEarlierVersionIsNoAnswer(t *testing.T) {
	for fault, want := range map[string]struct {
		edited, code string
		patience     time.Duration
		found        int
	}{
		"unversioned-slow":      {edited: "a.lua", patience: time.Second, found: 1},
		"unversioned-dependent": {edited: "b.lua", patience: time.Minute, found: 1},
		"unversioned-once":      {edited: "a.lua", patience: time.Minute, code: CodeNotReady},
	} {
		t.Run(fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, _ := faultyPool(t, fault)
				ctx, cancel := context.WithTimeout(t.Context(), want.patience)
				defer cancel()
				_, _ = pool.Diagnostics(ctx, "a.lua")
				write(t, filepath.Join(pool.root, want.edited), "wrong")
				if found, err := pool.Diagnostics(t.Context(), "a.lua"); codeOf(err) != want.code || len(found.Diagnostics) != want.found {
					t.Errorf("got %v, %v; want %+v", found, err, want)
				}
			})
		})
	}
}

func TestAServerThatKeepsCrashingHasToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, driver := faultyPool(t, "pull-crash")
		for range 10 {
			_, _ = pool.Diagnostics(t.Context(), "a.lua")
		}
		if got := driver.started.Load(); got != 2 {
			t.Errorf("started %d times", got)
		}
		time.Sleep(time.Minute)
		_, _ = pool.Diagnostics(t.Context(), "a.lua")
		if driver.started.Load() == 2 {
			t.Error("never started again")
		}
	})
}

func TestCloseEndsAServerThatIsStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, driver := faultyPool(t, "mute")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := pool.Diagnostics(ctx, "a.lua"); codeOf(err) != CodeNotReady || driver.running.Load() != 1 {
			t.Errorf("got %v with %d running", err, driver.running.Load())
		}
	})
}

func TestServersAreSharedCappedAndStoppedWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, driver := faultyPool(t, "pull-clean")
		const projects = maxServers + 2
		for i := range projects {
			for _, folder := range []string{fmt.Sprint(i), fmt.Sprint(i, "/member")} {
				write(t, filepath.Join(pool.root, folder, "mark"), "")
				write(t, filepath.Join(pool.root, folder, "a.lua"), "")
				if _, err := pool.Diagnostics(t.Context(), folder+"/a.lua"); err != nil {
					t.Fatal(err)
				}
			}
		}
		if synctest.Wait(); driver.started.Load() != projects || driver.running.Load() != maxServers {
			t.Errorf("started %d, of which %d run", driver.started.Load(), driver.running.Load())
		}
		time.Sleep(11 * time.Minute)
		if driver.running.Load() != 0 {
			t.Errorf("%d still run", driver.running.Load())
		}
	})
}

func TestConfine(t *testing.T) {
	pool, _ := faultyPool(t)
	outside := filepath.Join(pool.root+"-sibling", "a.lua")
	write(t, outside, "")
	refused := []string{"", ".", "missing.lua", outside, filepath.Join("..", filepath.Base(pool.root)+"-sibling", "a.lua")}
	if os.Symlink(outside, filepath.Join(pool.root, "link.lua")) == nil {
		refused = append(refused, "link.lua")
	}
	for _, file := range refused {
		if path, err := pool.Confine(file); codeOf(err) != CodeInput {
			t.Errorf("%q gave %q, %v", file, path, err)
		}
	}
}
