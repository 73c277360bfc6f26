//go:build bench

package main

import (
	"fmt"
	"strings"
)

// measureWorkspace has the same servers once in a trusted workspace, and once in the user's registry.
func measureWorkspace(l *lab) ([]result, error) {
	const servers = 10
	inside, err := l.newHome()
	if err != nil {
		return nil, err
	}
	outside, err := l.newHome()
	if err != nil {
		return nil, err
	}
	var name string
	var file strings.Builder
	for i := range servers {
		name = fmt.Sprintf("server-%d", i)
		fmt.Fprintf(&file, "[mcp.%s]\ncommand = %q\nenv = { API_TOKEN = \"${secret:bench}\" }\n", name, l.goStub[0])
		if err := l.addServer(outside, name, l.goStub); err != nil {
			return nil, err
		}
	}
	if _, err := outside.Run("", l.toolctl, "export", "codex", "claude"); err != nil {
		return nil, err
	}
	if err := inside.Write("project/toolctl.toml", "agents = [\"codex\", \"claude\"]\n"+file.String()); err != nil {
		return nil, err
	}
	for _, command := range []string{"trust", "sync"} {
		if _, err := inside.Run("", l.toolctl, command, "--yes"); err != nil {
			return nil, err
		}
	}
	var results []result
	for _, command := range []string{"list", "status"} {
		times, err := medians(101, commandTrial(inside, name, l.toolctl, command), commandTrial(outside, name, l.toolctl, command))
		if err != nil {
			return nil, err
		}
		line := againstFloor(command+" in a workspace", times[0], times[1], 1.5)
		line.theirs = "outside one " + formatTime(times[1])
		results = append(results, line)
	}
	return results, nil
}
