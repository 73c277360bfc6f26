package runtimetest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var switchCount = regexp.MustCompile(`ctxt_switches:\s+(\d+)`)

// contextSwitches adds up how often each of toolctl's threads has left a processor.
func (s *session) contextSwitches() int {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.process.Pid))
	must(s.t, err)
	total := 0
	for _, thread := range threads {
		status, _ := os.ReadFile(thread) // A thread may have ended.
		for _, match := range switchCount.FindAllSubmatch(status, -1) {
			count, err := strconv.Atoi(string(match[1]))
			must(s.t, err)
			total += count
		}
	}
	if total == 0 {
		s.t.Fatal("/proc shows no thread of toolctl")
	}
	return total
}

// wantSleep gives toolctl some seconds to finish its records, and then expects three without a wake-up.
func (s *session) wantSleep() {
	s.t.Helper()
	began, lastWakeUp := time.Now(), time.Now()
	first := s.contextSwitches()
	last := first
	for time.Since(lastWakeUp) < 3*time.Second {
		time.Sleep(100 * time.Millisecond)
		count := s.contextSwitches()
		if count != last {
			last, lastWakeUp = count, time.Now()
		}
		if lastWakeUp.Sub(began) > 8*time.Second {
			s.t.Fatalf("toolctl still wakes, after %d context switches in %v", last-first, time.Since(began))
		}
	}
}

func TestNothingWakesBeforeTheFirstCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		h.addServer("s")
		h.fillCache()
		c := h.connect(v.args...)
		c.wantTools(v.tools("work", "read"))
		c.wantSleep()
	})
}

func TestNothingWakesBetweenCalls(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s")
		h.fillCache()
		c := h.connect(v.args...)
		c.callThrough(s, v.tool("work"))
		c.wantSleep()
		c.callThrough(s, v.tool("work"))
	})
}

func TestAnIdleBridgeDoesNotWake(t *testing.T) {
	newHome(t).connect("lsp", "serve").wantSleep()
}
