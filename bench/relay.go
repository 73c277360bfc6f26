//go:build bench

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// measureRelay compares a tool call through `toolctl run` with the same call made directly.
func measureRelay(l *lab) ([]result, error) {
	return measureRoute(l, route{[]string{"run", "stub"}, "echo", "run", connect})
}

type callSize struct {
	label         string
	bytes, rounds int
}

var callSizes = []callSize{{"100 B", 100, 5001}, {"1 MB", 1_000_000, 101}}

func (s callSize) text() string { return strings.Repeat("0123456789", s.bytes/10) }

// route is a toolctl command that leads to the server "stub", and what it calls that server's tool.
type route struct {
	args []string
	echo string
	// label names it in the report, and connect greets it.
	label   string
	connect func(*exec.Cmd) (*client, error)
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
	relayed, err := via.connect(home.Command(l.toolctl, via.args...))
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
	targets := []float64{smallTarget, largeTarget}
	for i, size := range callSizes {
		times, err := medians(size.rounds, relayed.echoTrial(via.echo, size.text()), direct.echoTrial("echo", size.text()))
		if err != nil {
			return nil, err
		}
		results = append(results, againstFloor("call of "+size.label+" through "+via.label+", "+label, times[0], times[1], targets[i]))
	}
	megabytes, err := peakResident(l.toolctl)
	return append(results, againstMemoryLimit("peak memory of "+via.label+", "+label, megabytes, 20)), err
}

// peakResident adds up the peak resident megabytes of all running processes of executable,
// so that work moved to a second process still counts.
func peakResident(executable string) (float64, error) { return memoryOf(executable, "VmHWM") }

// memoryOf is peakResident for any field of a process's status.
func memoryOf(executable, name string) (float64, error) {
	return sumMemory(name, func(process string) bool {
		target, _ := os.Readlink(process + "/exe")
		return target == executable
	})
}

// sumMemory adds up a field of the status, over the folders in /proc that counts admits.
func sumMemory(name string, counts func(process string) bool) (float64, error) {
	processes, err := filepath.Glob("/proc/[0-9]*")
	if err != nil {
		return 0, err
	}
	var total float64
	for _, process := range processes {
		if !counts(process) {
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
		return 0, errors.New("no process to measure is running")
	}
	return total, nil
}
