//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The watchdog is a process in a session of its own that reads a pipe from toolctl. The pipe ends when toolctl
// dies, and the watchdog then ends every tree. Until then it keeps the trees' process groups in its environment,
// as told by lines of the form "export NAME=1" and "unset NAME".
const (
	watchdogVariable = "TOOLCTL_WATCHDOG"
	groupPrefix      = "TOOLCTL_GROUP_"

	// waitingScript does the waiting on Linux, where a shell costs a tenth of our own binary in time and memory.
	// Descriptor 3 is our binary, and stays good when an upgrade deletes the file.
	waitingScript = `trap '' HUP INT TERM; while read -r verb word; do "$verb" "$word"; done; exec /proc/self/fd/3`
)

// A test binary that did not call Init would run its tests again in place of the watchdog.
func init() { Init() }

// Init does the watchdog's work and exits if this process was started as the watchdog. Otherwise it does nothing.
func Init() {
	if orders := os.Getenv(watchdogVariable); orders != "" {
		watch(orders)
		os.Exit(0)
	}
}

func watch(orders string) {
	var table census
	if _, err := fmt.Sscan(orders, &table.markName, &table.since); err != nil {
		return
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_, word, _ := strings.Cut(lines.Text(), " ")
		if name, value, isExport := strings.Cut(word, "="); isExport {
			_ = os.Setenv(name, value)
		} else {
			_ = os.Unsetenv(name)
		}
	}
	belongs := func(p process) bool { return p.mark != "" || os.Getenv(groupPrefix+strconv.Itoa(p.group)) != "" }
	table.sweep(inputGrace, belongs)
	// A child in the middle of exec shows no environment, so look once more.
	time.Sleep(100 * time.Millisecond)
	table.sweep(0, belongs)
}

// watchdog is toolctl's side of the pipe. The forest's lock guards it.
type watchdog struct {
	command *exec.Cmd
	pipe    *os.File
	groups  map[int]bool
}

func startWatchdog() (*watchdog, error) {
	self, err := "/proc/self/exe", error(nil)
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	command := &exec.Cmd{Path: self, Args: []string{"toolctl-watchdog"}}
	if runtime.GOOS == "linux" && mayExecute("/bin/sh") {
		if binary, err := os.Open(self); err == nil {
			defer closeAll(binary)
			command = &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", waitingScript, "toolctl-watchdog"}, ExtraFiles: []*os.File{binary}}
		}
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	command.Stdin = theirs
	command.Dir = "/"
	command.Env = []string{
		fmt.Sprintf("%s=%s %d", watchdogVariable, markName(), ownCensus().since),
		"DBUS_SESSION_BUS_ADDRESS=disabled:", // Otherwise the keyring library's init may start a bus.
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		closeAll(ours)
		return nil, err
	}
	return &watchdog{command: command, pipe: ours, groups: map[int]bool{}}, nil
}

// guard adds a process group. If somebody has killed the watchdog, a new one takes over all the groups.
func (w *watchdog) guard(group int) {
	w.groups[group] = true
	if w.export(group) == nil {
		return
	}
	if successor, err := startWatchdog(); err == nil {
		w.dismiss()
		w.command, w.pipe = successor.command, successor.pipe
		for group := range w.groups {
			_ = w.export(group)
		}
	}
}

func (w *watchdog) export(group int) error {
	_, err := fmt.Fprintf(w.pipe, "export %s%d=1\n", groupPrefix, group)
	return err
}

// release removes a process group, whose number the OS may now give to somebody else.
func (w *watchdog) release(group int) {
	delete(w.groups, group)
	_, _ = fmt.Fprintf(w.pipe, "unset %s%d\n", groupPrefix, group)
}

func (w *watchdog) dismiss() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
	closeAll(w.pipe)
}
