//go:build unix

package txn

import (
	"os"
	"syscall"
	"testing"
)

func TestOwnerIsKept(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", "{}")
	if os.Chown(w.path("a.json"), 1234, 5678) != nil {
		t.Skip("needs root")
	}
	w.run(w.set("a.json", "a", 1))
	var stat syscall.Stat_t
	w.must(syscall.Stat(w.path("a.json"), &stat))
	w.equal([]uint32{stat.Uid, stat.Gid}, []uint32{1234, 5678})
}
