//go:build unix

package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// strayDelay gathers the trees that end close together, so that one look at the process table serves them all.
const strayDelay = 250 * time.Millisecond

// markName names the variable that every process of our trees inherits; its value tells the trees apart.
// It finds those that left their process group, and one that was started just as toolctl was killed.
// The name is our own, so a toolctl inside a tree adds its mark and does not replace ours.
var markName = sync.OnceValue(func() string { return "TOOLCTL_TREE_" + strconv.FormatUint(rand.Uint64(), 10) })

// forest holds all the trees of this process.
var forest struct {
	sync.Mutex
	watchdog *watchdog
	started  int
	running  int
	// unswept has the marks of trees whose process groups have ended but whose strays may live.
	unswept []string
	// sweeping is held for a whole sweep of strays, and is taken before the forest's own lock.
	sweeping sync.Mutex
}

// tree is a session and process group led by pid, and whatever else carries its mark.
type tree struct {
	pid     int
	mark    string
	tidy    bool
	command *exec.Cmd
}

func startTree(path string, spec Spec, files [3]*os.File) (*tree, error) {
	mark, err := plant()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog that ends servers: %w", err)
	}
	command := &exec.Cmd{
		Path:  path,
		Args:  append([]string{path}, spec.Args...),
		Env:   append(slices.Clip(spec.Env), markName()+"="+mark),
		Dir:   spec.Dir,
		Stdin: files[0], Stdout: files[1], Stderr: files[2],
		// Without a terminal, a prompt fails at once; in a mere background group it would hang.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := command.Start(); err != nil {
		uproot(0, "")
		return nil, explainExec(path, err)
	}
	forest.Lock()
	defer forest.Unlock()
	forest.watchdog.guard(command.Process.Pid)
	return &tree{pid: command.Process.Pid, mark: mark, tidy: spec.Tidy, command: command}, nil
}

// plant counts a tree that is about to start, and makes sure that the watchdog is there first.
func plant() (mark string, err error) {
	forest.Lock()
	defer forest.Unlock()
	if forest.watchdog == nil {
		if forest.watchdog, err = startWatchdog(); err != nil {
			return "", err
		}
	}
	forest.started++
	forest.running++
	return strconv.Itoa(forest.started), nil
}

// uproot forgets a tree, whose mark is empty if it has no strays. The last tree's strays are ended at once,
// since toolctl may be about to exit.
func uproot(pid int, mark string) {
	forest.Lock()
	forest.watchdog.release(pid)
	forest.running--
	last := forest.running == 0
	if mark != "" {
		forest.unswept = append(forest.unswept, mark)
		if !last && len(forest.unswept) == 1 {
			time.AfterFunc(strayDelay, sweepStrays)
		}
	}
	forest.Unlock()
	if last {
		sweepStrays()
	}
}

func sweepStrays() {
	forest.sweeping.Lock()
	defer forest.sweeping.Unlock()
	forest.Lock()
	marks := forest.unswept
	forest.unswept = nil
	forest.Unlock()
	if len(marks) > 0 {
		ownCensus().sweep(0, func(p process) bool { return slices.Contains(marks, p.mark) })
	}
	forest.Lock()
	defer forest.Unlock()
	if forest.running == 0 && len(forest.unswept) == 0 && forest.watchdog != nil {
		forest.watchdog.dismiss()
		forest.watchdog = nil
	}
}

func (t *tree) wait() int {
	_ = t.command.Wait() // The status below says all that the error would.
	if t.command.ProcessState == nil {
		return -1
	}
	if status, ok := t.command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return t.command.ProcessState.ExitCode()
}

func (t *tree) end() {
	if syscall.Kill(-t.pid, 0) != nil {
		if t.tidy {
			t.mark = ""
		}
		uproot(t.pid, t.mark)
		return
	}
	ownCensus().sweep(0, func(p process) bool { return p.group == t.pid || p.mark == t.mark })
	// This holds even where the process table cannot be read.
	_ = syscall.Kill(-t.pid, syscall.SIGKILL)
	uproot(t.pid, "")
}

func readWithoutWaiting(file *os.File, buffer []byte) (n int) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}
