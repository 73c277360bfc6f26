//go:build bench

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"toolctl/internal/testkit"
)

// measureDoctor checks healthy servers against starting them all at once, and hung ones against one timeout.
func measureDoctor(l *lab) ([]result, error) {
	var results []result
	for _, size := range []struct{ servers, rounds int }{{20, 31}, {200, 1}} {
		home, err := l.homeWithServers(size.servers, l.pythonStub)
		if err != nil {
			return nil, err
		}
		want := fmt.Sprintf("\n%d ready\n", size.servers)
		times, err := medians(size.rounds,
			directTrial(home, size.servers, l.pythonStub),
			commandTrial(home, want, l.toolctl, "doctor", "--home", home.Path("toolctl")),
			commandTrial(home, want, "sh", "-c", `ulimit -n 256 && exec "$@"`, "sh", l.toolctl, "doctor", "--home", home.Path("toolctl")))
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("check %d servers", size.servers)
		results = append(results,
			againstFloor(work, times[1], times[0], 1.18*mayRise),
			againstFloor(work+", 256 descriptors", times[2], times[0], 1.18*mayRise))
	}
	hung, err := l.measureHung()
	if err != nil {
		return results, err
	}
	return append(results, hung), nil
}

// measureDoctorPeers has toolctl and each peer check the same healthy servers.
func measureDoctorPeers(l *lab) ([]result, error) {
	const servers = 20
	home, err := l.homeWithServers(servers, l.pythonStub)
	if err != nil {
		return nil, err
	}
	config, err := configureMcporter(home, servers, l.pythonStub, "ephemeral")
	if err := errors.Join(err,
		writeJSON(home, ".claude.json", map[string]any{
			"mcpServers": serversLike(servers, map[string]any{"command": l.pythonStub[0], "args": l.pythonStub[1:]}),
			"projects":   map[string]any{home.Project: map[string]any{"hasTrustDialogAccepted": true}}, // it checks nothing in a folder that is not trusted
		}),
		writeJSON(home, ".config/opencode/opencode.json", map[string]any{"mcp": serversLike(servers, map[string]any{"type": "local", "command": l.pythonStub})}),
	); err != nil {
		return nil, err
	}
	ours := commandTrial(home, fmt.Sprintf("\n%d ready\n", servers), l.toolctl, "doctor", "--home", home.Path("toolctl"))
	var results []result
	var failures []error
	for _, peer := range []struct {
		name, healthy string // healthy is printed once for each sound server
		args          []string
	}{
		{"claude", "Connected", []string{"mcp", "list"}},
		{"mcporter", "(1 tool", append(config, "list")},
		{"opencode", "connected", []string{"mcp", "list"}},
	} {
		times, err := medians(3, ours, repeatingTrial(home, peer.healthy, servers, peer.name, peer.args...))
		if err != nil {
			failures = append(failures, err)
			continue
		}
		results = append(results, againstPeer(fmt.Sprintf("check %d servers", servers), times[0], peer.name, times[1], 0))
	}
	return results, errors.Join(failures...)
}

func (l *lab) measureHung() (result, error) {
	const servers, timeout = 50, 5 * time.Second
	home, err := l.homeWithServers(servers, []string{l.goStub[0], "--hang"})
	if err != nil {
		return result{}, err
	}
	took, err := commandTrial(home, fmt.Sprintf("\n%d errors\n", servers), "sh", "-c", `! "$@"`, "sh",
		l.toolctl, "doctor", "--home", home.Path("toolctl"), "--timeout", timeout.String())()
	line := againstFloor(fmt.Sprintf("check %d hung servers", servers), took, timeout, 1.2)
	line.theirs = "one timeout " + formatTime(timeout)
	return line, err
}

// homeWithServers writes the registry itself, which is quicker than adding each server.
func (l *lab) homeWithServers(count int, command []string) (*testkit.Home, error) {
	dir, err := os.MkdirTemp(l.dir, "home-")
	if err != nil {
		return nil, err
	}
	home, err := testkit.NewHome(dir, l.bin)
	if err != nil {
		return nil, err
	}
	home.Env = append(home.Env, "TOOLCTL_STORE=file")
	var registry strings.Builder
	registry.WriteString("version = 1\n")
	for i := range count {
		fmt.Fprintf(&registry, "[mcp.server-%d]\ncommand = %q\nargs = [%q]\n", i, command[0], command[1])
	}
	return home, home.Write("toolctl/registry.toml", registry.String())
}

// directTrial starts the servers at once, shakes hands, lists their tools and waits for their exits.
func directTrial(home *testkit.Home, count int, command []string) trial {
	return func() (time.Duration, error) {
		start, failures := time.Now(), make([]error, count)
		var servers sync.WaitGroup
		for i := range count {
			servers.Go(func() {
				c, err := connectWithBuffer(home.Command(command[0], command[1:]...), 4<<10)
				if err == nil {
					_, _, err = c.call("tools/list", "{}")
					c.close()
				}
				failures[i] = err
			})
		}
		servers.Wait()
		return time.Since(start), errors.Join(failures...)
	}
}
