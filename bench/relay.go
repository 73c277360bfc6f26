//go:build bench

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// measureRelay compares a tool call through `toolctl run` with the same call made directly.
func measureRelay(l *lab) ([]result, error) {
	return measureRoute(l, route{[]string{"run", "stub"}, "echo"})
}

// route is a toolctl command that leads to the server "stub", and what it calls that server's tool.
type route struct {
	args []string
	echo string
}

func measureRoute(l *lab, via route) ([]result, error) {
	python, err := relayTo(l, via, "Python stub", l.pythonStub, 2.5, 2)
	if err != nil {
		return nil, err
	}
	// The Go stub does next to nothing, so it shows the relay's own cost at its worst.
	fast, err := relayTo(l, via, "Go stub", l.goStub, 0, 0)
	return append(python, fast...), err
}

func relayTo(l *lab, via route, label string, server []string, smallTarget, largeTarget float64) ([]result, error) {
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	if err := l.addServer(home, "stub", server); err != nil {
		return nil, err
	}
	relayed, err := connect(home.Command(l.toolctl, via.args...))
	if err != nil {
		return nil, err
	}
	defer relayed.close()
	direct, err := connect(home.Command(server[0], server[1:]...))
	if err != nil {
		return nil, err
	}
	defer direct.close()

	var results []result
	for _, size := range []struct {
		label         string
		bytes, rounds int
		target        float64
	}{{"100 B", 100, 5001, smallTarget}, {"1 MB", 1_000_000, 201, largeTarget}} {
		text := strings.Repeat("0123456789", size.bytes/10)
		times, err := medians(size.rounds, relayed.echoTrial(via.echo, text), direct.echoTrial("echo", text))
		if err != nil {
			return nil, err
		}
		results = append(results, againstFloor("call of "+size.label+" through "+via.args[0]+", "+label, times[0], times[1], size.target))
	}
	megabytes, err := peakResident(l.toolctl)
	return append(results, againstMemoryLimit("peak memory of "+via.args[0]+", "+label, megabytes, 20)), err
}

// peakResident adds up the peak resident megabytes of all running processes of executable,
// so that work moved to a second process still counts.
func peakResident(executable string) (float64, error) { return memoryOf(executable, "VmHWM") }

// memoryOf is peakResident for any field of a process's status.
func memoryOf(executable, name string) (float64, error) {
	processes, err := filepath.Glob("/proc/[0-9]*")
	if err != nil {
		return 0, err
	}
	var total float64
	for _, process := range processes {
		if target, _ := os.Readlink(process + "/exe"); target != executable {
			continue
		}
		status, err := os.ReadFile(process + "/status")
		if err != nil {
			return 0, err
		}
		_, field, _ := strings.Cut(string(status), name+":")
		var kibibytes float64
		if _, err := fmt.Sscan(field, &kibibytes); err != nil {
			return 0, fmt.Errorf("%s/status: %w", process, err)
		}
		total += kibibytes * 1024 / 1e6
	}
	if total == 0 {
		return 0, fmt.Errorf("no process of %s is running", executable)
	}
	return total, nil
}
