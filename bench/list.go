//go:build bench

package main

import "fmt"

// measureList has toolctl and Codex list the same servers.
func measureList(l *lab) ([]result, error) {
	const servers = 10
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	var name string
	for i := range servers {
		name = fmt.Sprintf("server-%d", i)
		if err := l.addServer(home, name, l.goStub); err != nil {
			return nil, err
		}
	}
	if _, err := home.Run("", l.toolctl, "export", "codex", "claude"); err != nil {
		return nil, err
	}
	times, err := medians(31, commandTrial(home, name, l.toolctl, "list"), commandTrial(home, name, "codex", "mcp", "list"))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("list %d servers", servers)
	return []result{againstPeer(work, times[0], "codex mcp list", times[1], 18*mayFall)}, nil
}
