//go:build bench

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"toolctl/internal/testkit"
)

// sixAgents are named as toolctl and add-mcp name them, each with a small file of settings.
var sixAgents = []struct {
	id, peerID string
	testkit.File
}{
	{"codex", "codex", testkit.HandWrittenFiles[0]},
	{"claude", "claude-code", testkit.HandWrittenFiles[1]},
	{"gemini", "gemini-cli", testkit.File{Name: ".gemini/settings.json", Content: `{"ui": {"theme": "GitHub"}}`}},
	{"cursor", "cursor", testkit.File{Name: ".cursor/mcp.json", Content: `{"mcpServers": {}}`}},
	{"vscode", "vscode", testkit.File{Name: ".config/Code/User/mcp.json", Content: `{"servers": {}, "inputs": []}`}},
	{"opencode", "opencode", testkit.File{Name: ".config/opencode/opencode.json", Content: `{"autoupdate": false}`}},
}

// newAgentsHome makes a home that has the files of sixAgents, and returns the agents' ids too.
func (l *lab) newAgentsHome() (home *testkit.Home, ids []string, err error) {
	if home, err = l.newHome(); err != nil {
		return nil, nil, err
	}
	var files []testkit.File
	for _, agent := range sixAgents {
		ids, files = append(ids, agent.id), append(files, agent.File)
	}
	return home, ids, home.WriteFiles(files)
}

// checkAgentsHave fails unless the file of each of sixAgents names the server.
func checkAgentsHave(home *testkit.Home, server string) error {
	for _, agent := range sixAgents {
		content, err := os.ReadFile(home.Path(agent.Name))
		if err != nil {
			return err
		}
		if !strings.Contains(string(content), server) {
			return fmt.Errorf("%s did not get %s", agent.Name, server)
		}
	}
	return nil
}

// measureAdd has toolctl and add-mcp add one server to the same six files.
func measureAdd(l *lab) ([]result, error) {
	const server = "the-new-server"
	ours, ids, err := l.newAgentsHome()
	if err != nil {
		return nil, err
	}
	theirs, _, err := l.newAgentsHome()
	if err != nil {
		return nil, err
	}
	plain, _, err := l.newAgentsHome()
	if err != nil {
		return nil, err
	}
	peerAdd := []string{"my-server --x", "-n", server, "-g", "-y"}
	for _, agent := range sixAgents {
		peerAdd = append(peerAdd, "-a", agent.peerID)
	}
	// Only the addition is timed. The server then goes again, so that each round has all the work to do.
	adding := func(home *testkit.Home, program string, add, remove []string) trial {
		timed := commandTrial(home, server, program, add...)
		return func() (time.Duration, error) {
			elapsed, err := timed()
			if err == nil {
				err = checkAgentsHave(home, server)
			}
			if err == nil {
				_, err = home.Run("", program, remove...)
			}
			return elapsed, err
		}
	}
	times, err := medians(51,
		adding(ours, l.toolctl, []string{"add", server, "--to", strings.Join(ids, ","), "--", "my-server", "--x"}, []string{"remove", server}),
		adding(theirs, "add-mcp", peerAdd, []string{"remove", server, "-g", "-y"}),
		commandTrial(ours, "complete", l.toolctl, "completion", "bash"),
		plainWrites(plain))
	if err != nil {
		return nil, err
	}
	return []result{
		againstPeer("add a server to six agents", times[0], "add-mcp", times[1], 13*mayFall),
		againstFloor("the same, against an idle start and plain durable writes", times[0], times[2]+times[3], 1.6*mayRise),
	}, nil
}

// plainWrites replaces as many files as an add does, each atomically and durably, with no journal, lock or check.
func plainWrites(home *testkit.Home) trial {
	paths := []string{home.Path("registry"), home.Path("ownership")}
	for _, agent := range sixAgents {
		paths = append(paths, home.Path(agent.Name))
	}
	return func() (time.Duration, error) {
		var writes errgroup.Group
		start := time.Now()
		for _, path := range paths {
			writes.Go(func() error {
				return errors.Join(os.WriteFile(path+".new", []byte(path), 0o600), syncPath(path+".new"), os.Rename(path+".new", path), syncPath(filepath.Dir(path)))
			})
		}
		err := writes.Wait()
		return time.Since(start), err
	}
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
