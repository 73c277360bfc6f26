//go:build bench

package main

import (
	"os/exec"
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
	python, err := relayTo(l, via, "Python stub", l.pythonStub)
	if err != nil {
		return nil, err
	}
	// The Go stub does next to nothing, so it shows the relay's own cost at its worst.
	fast, err := relayTo(l, via, "Go stub", l.goStub)
	return append(python, fast...), err
}

func relayTo(l *lab, via route, label string, server []string) ([]result, error) {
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
	for _, size := range callSizes {
		times, err := medians(size.rounds, relayed.echoTrial(via.echo, size.text()), direct.echoTrial("echo", size.text()))
		if err != nil {
			return nil, err
		}
		work := "call of " + size.label + " through " + via.label + ", " + label
		results = append(results, againstFloor(work, times[0], times[1], 0))
	}
	megabytes, err := l.memory()
	return append(results, memoryLine("memory of "+via.label+", "+label, megabytes)), err
}
