//go:build unix

package activity

import (
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// The bell is a signal. A watch on the folder would take one of the 128 inotify instances that Linux gives a user,
// for each server in each window. This signal does no harm to a process that has taken a dead one's pid.
// It does not reach a process in another container, which finds its orders when it next records something.
const bell = syscall.SIGWINCH

func listenForBell(string) (rung <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, bell)
	return signals, func() { signal.Stop(signals) }
}

func ringBell(statusDir string) {
	number, _, _ := strings.Cut(filepath.Base(statusDir), "-")
	if pid, err := strconv.Atoi(number); err == nil && pid > 0 {
		_ = syscall.Kill(pid, bell) // it may have ended
	}
}
