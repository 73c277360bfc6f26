package txn

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// mixedPlan sets up a transaction with every kind of change and of lock.
func mixedPlan(w *world) step {
	w.write("claude.json", livedIn["tabs.json"])
	w.write("dotfiles/codex.toml", livedIn["codex.toml"])
	w.write("hard.json", livedIn["tabs.json"])
	w.write("gone/old.json", `{"TOKEN":"kept"}`)
	w.must(os.Symlink("dotfiles/codex.toml", w.path("codex.toml")))
	w.must(os.Link(w.path("hard.json"), w.path("twin.json")))
	add := setter("mcp.old", server("longer than before"))
	return steps(
		w.with("claude.json", Options{Lock: LockMkdir}, add),
		w.with("hard.json", Options{Lock: LockFileFlock}, add),
		w.with("gone/old.json", Options{Lock: LockSiblingFlock}, func(f *File) error {
			f.Remove()
			f.PruneDirs([]string{w.path("gone")})
			return nil
		}),
		w.with("new/deep/cline.json", Options{Lock: LockOwnerFolder}, add),
		w.with("codex.toml", Options{}, add),
	)
}

// systems are the ways in which a file system answers an exchanging rename.
var systems = map[string]error{"exchange": nil, "plain rename": errors.ErrUnsupported, "mounted": syscall.EBUSY}

// failAt fails operation n, and after a crash all later ones. It reports
// whether n was reached.
func (w *world) failAt(n int, crash bool, onExchange error) (reached func() bool) {
	var count atomic.Int64
	w.journal.disk.fault = func(op, _ string) error {
		if at := int(count.Add(1)); at == n || crash && at > n {
			return errFault
		}
		if op == "exchange" {
			return onExchange
		}
		return nil
	}
	return func() bool { return int(count.Load()) >= n }
}

// settled recovers, checks that nothing of ours is left, and reports whether
// the transaction took place.
func (w *world) settled() bool {
	w.Helper()
	w.journal.disk.fault = nil
	_, err := w.journal.Recover(w.Context())
	w.must(err)
	history, err := w.journal.History(0)
	w.must(err)
	names, err := w.journal.list()
	w.must(err)
	names = slices.DeleteFunc(names, func(name string) bool { return name == lockName || name == lastName })
	w.equal(len(names), len(history))
	return len(history) == 1
}

func appliedTree(t *testing.T) map[string]string {
	w := newWorld(t)
	w.run(mixedPlan(w))
	return w.tree()
}

func TestFailureOrCrashAtEveryOperation(t *testing.T) {
	needUnix(t)
	after := appliedTree(t)
	for name, onExchange := range systems {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/crash=", crash), func(t *testing.T) {
				t.Parallel()
				for n := 1; ; n++ {
					w := newWorld(t)
					plan := mixedPlan(w)
					want := w.tree()
					reached := w.failAt(n, crash, onExchange)
					err := w.try(plan)
					if err != nil && !crash {
						w.equal(w.tree(), want)
					}
					happened := w.settled()
					if happened {
						want = after
					}
					if !happened && err == nil || happened && err != nil && !crash {
						t.Fatalf("operation %d: error %v, but happened is %t", n, err, happened)
					}
					w.equal(w.tree(), want)
					if !reached() {
						w.equal([]bool{happened, n > 50}, []bool{true, true})
						return
					}
				}
			})
		}
	}
}

// crashBefore stops the process, as it were, at an operation on a file.
func (w *world) crashBefore(op, name string, onExchange error) {
	var dead atomic.Bool
	w.journal.disk.fault = func(seen, path string) error {
		if dead.Load() || seen == op && filepath.Base(path) == name {
			dead.Store(true)
			return errFault
		}
		if seen == "exchange" {
			return onExchange
		}
		return nil
	}
}

func TestCrashAtEveryOperationOfRecovery(t *testing.T) {
	needUnix(t)
	for name, onExchange := range systems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n, more := 1, true; more; n++ {
				w := newWorld(t)
				plan := mixedPlan(w)
				before := w.tree()
				w.crashBefore("exchange", "codex.toml", onExchange)
				w.fails(w.try(plan), errFault.Error())
				reached := w.failAt(n, true, onExchange)
				_, _ = w.journal.Recover(t.Context())
				more = reached()
				w.equal(w.settled(), false)
				w.equal(w.tree(), before)
			}
		})
	}
}

func TestRecoveryKeepsWhatAnAgentWroteAfterTheCrash(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", `{"n":1}`)
	w.write("b.json", `{"n":1}`)
	w.crashBefore("exchange", "b.json", nil)
	w.fails(w.try(w.set("a.json", "mcp.x", 1), w.set("b.json", "mcp.x", 1)), errFault.Error())
	w.change("a.json", `"n":1`, `"n":2`)
	w.change("b.json", `"n":1`, `"n":3`)
	w.journal.disk.fault = nil
	notes, err := w.journal.Recover(t.Context())
	w.must(err)
	w.equal(notes, []string{`undid the interrupted "test"`})
	w.equal([]any{w.read("a.json"), w.read("b.json"), len(w.tree())}, []any{`{"n":2}`, `{"n":3}`, 3})
}

func TestAgentWriteAtEveryOperationIsKept(t *testing.T) {
	if errors.Is(exchange("", ""), errors.ErrUnsupported) {
		t.Skip("needs an exchanging rename")
	}
	for _, start := range []string{"existing", "in place", "missing"} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			for n, more := int64(1), true; more; n++ {
				w := newWorld(t)
				w.write("first.json", "{}")
				if start != "missing" {
					w.write("a.json", "{}")
				}
				var count atomic.Int64
				w.journal.disk.fault = func(string, string) error {
					if count.Add(1) != n {
						return nil
					}
					data, _ := os.ReadFile(w.path("a.json"))
					theirs := `{"mcp":{"theirs":1}}`
					if strings.Contains(string(data), "ours") {
						theirs = `{"mcp":{"theirs":1,"ours":1}}`
					}
					map[bool]func(string, string){true: w.write, false: w.agentWrite}[start == "in place"]("a.json", theirs)
					return nil
				}
				w.run(w.set("first.json", "mcp.ours", 1), w.set("a.json", "mcp.ours", 1))
				if more = count.Load() >= n; more {
					w.equal(w.keys("a.json", "mcp"), []string{"theirs", "ours"})
				}
				w.equal([]any{w.keys("first.json", "mcp"), len(w.tree()), w.settled()}, []any{[]string{"ours"}, 3, true})
			}
		})
	}
}

func TestTwoCollidingWritesAreBothKept(t *testing.T) {
	if errors.Is(exchange("", ""), errors.ErrUnsupported) {
		t.Skip("needs an exchanging rename")
	}
	w := newWorld(t)
	w.write("a.json", "{}")
	writes := 0
	w.journal.disk.fault = func(op, _ string) error {
		if op == "exchange" {
			writes++
			w.agentWrite("a.json", fmt.Sprintf(`{"write":%d}`, writes))
		}
		return nil
	}
	w.fails(w.try(w.set("a.json", "ours", 1)), "a.json.displaced-")
	all := ""
	for content := range maps.Values(w.tree()) {
		all += content
	}
	w.equal([]bool{strings.Contains(all, `{"write":1}`), strings.Contains(all, `{"write":2}`)}, []bool{true, true})
}

func TestRetriesAreBounded(t *testing.T) {
	w := newWorld(t)
	builds := 0
	w.fails(w.try(w.set("a.json", "ours", 1), func(*Plan) error {
		builds++
		w.agentWrite("a.json", fmt.Sprintf(`{"n":%d}`, builds))
		return nil
	}), "keeps changing")
	w.equal([]any{builds, w.read("a.json"), len(w.tree())}, []any{maxAttempts, `{"n":10}`, 2})
}

func TestFileInAClosedFolderIsWrittenInPlace(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", "{}")
	w.journal.disk.fault = func(op, path string) error {
		if op == "mkdir" || op == "open" && strings.HasSuffix(path, ".tmp") {
			return syscall.EROFS
		}
		return nil
	}
	w.run(w.with("a.json", Options{Lock: LockMkdir}, setter("mcp.a", 1)))
	w.equal([]any{w.keys("a.json", "mcp"), w.settled()}, []any{[]string{"a"}, true})
}
