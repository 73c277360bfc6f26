package doctor

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// watchLoad returns a function that asks the scheduler about our descendants. It is not safe for concurrent use.
func watchLoad() func() map[string]load {
	w := &loadWatch{}
	return func() map[string]load {
		w.loads, w.lastWaits, w.waits = map[string]load{}, w.waits, map[string]time.Duration{}
		w.visit(strconv.Itoa(os.Getpid()), "")
		return w.loads
	}
}

type loadWatch struct {
	loads map[string]load
	// waits has each thread's whole time in the run queue, and lastWaits the same at the look before.
	waits, lastWaits map[string]time.Duration
}

// visit takes a process that has gone, or a file that this kernel lacks, as empty.
func (w *loadWatch) visit(pid, mark string) {
	if mark == "" {
		environment, _ := os.ReadFile("/proc/" + pid + "/environ")
		_, rest, _ := strings.Cut(string(environment), markVariable+"="+strconv.Itoa(os.Getpid())+"-")
		if number, _, _ := strings.Cut(rest, "\x00"); number != "" {
			mark = strconv.Itoa(os.Getpid()) + "-" + number
		}
	}
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		folder := "/proc/" + pid + "/task/" + thread.Name()
		if mark != "" {
			w.weigh(folder, mark)
		}
		children, _ := os.ReadFile(folder + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			w.visit(child, mark)
		}
	}
}

func (w *loadWatch) weigh(thread, mark string) {
	seen := w.loads[mark]
	stat, _ := os.ReadFile(thread + "/stat")
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	seen.busy = seen.busy || bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))

	times, _ := os.ReadFile(thread + "/schedstat")
	if fields := strings.Fields(string(times)); len(fields) > 1 {
		nanoseconds, _ := strconv.ParseInt(fields[1], 10, 64)
		w.waits[thread] = time.Duration(nanoseconds)
		// Threads wait side by side, so the longest wait stands for all.
		seen.starved = max(seen.starved, w.waits[thread]-w.lastWaits[thread])
	}
	w.loads[mark] = seen
}
