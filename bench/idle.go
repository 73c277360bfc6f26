//go:build bench

package main

import (
	"fmt"
	"path/filepath"
	"time"
)

const (
	// idleSettling lets the work that follows a call end, such as writing its record.
	idleSettling = 5 * time.Second
	idleSpan     = 10 * time.Second
)

// measureIdle counts how often a launcher and its watchdog wake while their server runs and gets no call.
func measureIdle(l *lab) ([]result, error) {
	home, err := l.gatewayHome(1, l.goStub)
	if err != nil {
		return nil, err
	}
	launcher, err := connect(home.Command(l.toolctl, "run", "server-0"))
	if err != nil {
		return nil, err
	}
	defer launcher.close()
	if _, err := launcher.echoTrial("echo", "hello")(); err != nil {
		return nil, err
	}
	time.Sleep(idleSettling)
	before, err := countWakeUps(l.processes())
	if err != nil {
		return nil, err
	}
	time.Sleep(idleSpan)
	after, err := countWakeUps(l.processes())
	return []result{{
		work:   fmt.Sprintf("wake-ups of an idle launcher in %v", idleSpan),
		ours:   fmt.Sprint(after - before),
		target: verdict("no wake-up", after == before),
	}}, err
}

// countWakeUps adds up how often each thread has gone to sleep, which it does once after each wake-up.
func countWakeUps(processes []string) (int, error) {
	total := 0
	for _, process := range processes {
		threads, _ := filepath.Glob(process + "/task/*/status") // the pattern is valid
		for _, thread := range threads {
			count, err := readNumber(thread, "voluntary_ctxt_switches")
			if err != nil {
				return 0, err
			}
			total += count
		}
	}
	if total == 0 {
		return 0, fmt.Errorf("found no thread in %d processes", len(processes))
	}
	return total, nil
}
