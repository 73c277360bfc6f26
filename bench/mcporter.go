//go:build bench

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"toolctl/internal/testkit"
)

// serversLike names count copies of a definition server-0, server-1 and so on.
func serversLike(count int, definition map[string]any) map[string]any {
	servers := map[string]any{}
	for i := range count {
		servers[fmt.Sprint("server-", i)] = definition
	}
	return servers
}

func writeJSON(home *testkit.Home, name string, value map[string]any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return home.Write(name, string(text))
}

// configureMcporter registers count servers, and returns the arguments that name the file.
// A lifecycle of "keep-alive" leaves them with mcporter's daemon, which the caller must stop.
func configureMcporter(home *testkit.Home, count int, command []string, lifecycle string) ([]string, error) {
	servers := serversLike(count, map[string]any{"command": command[0], "args": command[1:], "lifecycle": lifecycle})
	return []string{"--config", home.Path("mcporter.json")}, writeJSON(home, "mcporter.json", map[string]any{"imports": []string{}, "mcpServers": servers})
}

func stopMcporter(home *testkit.Home, config []string, failure *error) {
	_, err := home.Run("", "mcporter", append(config, "daemon", "stop")...)
	*failure = errors.Join(*failure, err)
}

// measureRelayPeer compares a call through `toolctl run` with one through `mcporter serve`.
func measureRelayPeer(l *lab) (results []result, err error) {
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	config, err := configureMcporter(home, 1, l.pythonStub, "keep-alive")
	if err == nil {
		err = l.addServer(home, "stub", l.pythonStub)
	}
	if err != nil {
		return nil, err
	}
	defer stopMcporter(home, config, &err)
	theirs, err := connect(home.Command("mcporter", append(config, "serve", "--stdio")...))
	if err != nil {
		return nil, err
	}
	defer theirs.close()
	tools, _, err := theirs.call("tools/list", "{}")
	if err != nil {
		return nil, err
	}
	ours, err := connect(home.Command(l.toolctl, "run", "stub"))
	if err != nil {
		return nil, err
	}
	defer ours.close()

	for _, size := range callSizes {
		times, err := medians(max(11, size.rounds/25)|1, ours.echoTrial("echo", size.text()), theirs.echoTrial(tools.Get("tools.0.name").Str, size.text()))
		if err != nil {
			return results, err
		}
		results = append(results, againstPeer("call of "+size.label+" through run", times[0], "mcporter", times[1], 4))
	}
	ourMemory, err := l.memory()
	if err != nil {
		return results, err
	}
	theirMemory, err := sumPSS(findProcesses(func(process string) bool {
		line, _ := os.ReadFile(process + "/cmdline") // a process that has ended is not ours
		return slices.Contains(strings.Split(string(line), "\x00"), config[1])
	}))
	if err != nil {
		return results, err
	}
	return append(results, result{
		"memory of run", fmt.Sprintf("%.1f MB", ourMemory),
		fmt.Sprintf("mcporter and its daemon %.1f MB", theirMemory),
		fmt.Sprintf("%.1fx less", theirMemory/ourMemory), "none",
	}), nil
}
