//go:build bench

package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	"toolctl/internal/testkit"
)

// step is a command line, and what it must print. One without a label is not timed.
type step struct{ label, line, want string }

// commandCycle leaves the registry and the agents' files as it found them.
func commandCycle(agents []string) []step {
	return []step{
		{"list", "list", "server-4"},
		{"show", "show server-1", "API_TOKEN"},
		{"status", "status", "server-4"},
		{"add --to six agents", "add fresh --to " + strings.Join(agents, ",") + " -- my-server", "fresh"},
		{"disable", "disable fresh", "fresh"},
		{"rollback", "rollback", "disable fresh"},
		{"remove", "remove fresh", "fresh"},
		{"import --file", "import --file snippet.json", "pasted"},
		{"export of one more", "export " + strings.Join(agents, " "), "pasted"},
		{"", "remove pasted", "pasted"},
		{"history", "history", "remove pasted"},
		{"audit NAME", "audit fresh", "undid"},
		{"secret list", "secret list", "bench"},
		{"agents", "agents", "codex"},
		{"search, offline", "search memory", "memory"},
	}
}

// measureCommands times the everyday commands as the registry grows, and as the history does.
func measureCommands(l *lab) ([]result, error) {
	const rounds = 3
	sizes := []struct{ servers, transactions int }{{5, 0}, {100, 0}, {1000, 0}, {5, 10_000}}
	var homes []*testkit.Home
	var steps []step
	for _, size := range sizes {
		home, agents, err := l.exportedHome(size.servers)
		if err == nil && size.transactions > 0 {
			err = l.lengthenHistory(home, agents, size.transactions)
		}
		if err != nil {
			return nil, err
		}
		homes, steps = append(homes, home), commandCycle(agents)
	}
	samples := make([][4][]time.Duration, len(steps))
	for range rounds {
		for i, step := range steps {
			for size, home := range homes {
				elapsed, err := commandTrial(home, step.want, l.toolctl, strings.Fields(step.line)...)()
				if err != nil {
					return nil, err
				}
				samples[i][size] = append(samples[i][size], elapsed)
			}
		}
	}
	var bySize, byAge []result
	for i, step := range steps {
		if step.label == "" {
			continue
		}
		few, more, most, aged := median(samples[i][0]), median(samples[i][1]), median(samples[i][2]), median(samples[i][3])
		line := growthLine(step.label+", 1,000 servers", formatTime(most), "100: "+formatTime(more)+", 5: "+formatTime(few), float64(most)/float64(more))
		bySize = append(bySize, line)
		line = againstFloor(step.label+", after 10,000 transactions", aged, few, 0)
		line.theirs = "a new history " + formatTime(few)
		byAge = append(byAge, line)
	}
	return slices.Concat(bySize, byAge), nil
}

// exportedHome has servers that are in the files of sixAgents already.
func (l *lab) exportedHome(servers int) (*testkit.Home, []string, error) {
	home, agents, err := l.newAgentsHome()
	if err != nil {
		return nil, nil, err
	}
	if err := home.WriteFiles([]testkit.File{
		{Name: ".config/toolctl/registry.toml", Content: registryOf(servers)},
		{Name: "project/snippet.json", Content: `{"mcpServers": {"pasted": {"command": "pasted-server"}}}`},
	}); err != nil {
		return nil, nil, err
	}
	catalog := httptest.NewServer(nil)
	catalog.Close() // so search meets a catalog that is down
	home.Env = append(home.Env, "TOOLCTL_CATALOG_URL="+catalog.URL)
	_, err = home.Run("", l.toolctl, append([]string{"export"}, agents...)...)
	return home, agents, err
}

// lengthenHistory adds a server to the agents and removes it, then copies those two transactions and their events.
func (l *lab) lengthenHistory(home *testkit.Home, agents []string, transactions int) error {
	const state, firstReal = ".local/state/toolctl/", 2 // the export is transaction 1
	for _, line := range []string{"add earlier --to " + strings.Join(agents, ",") + " -- my-server", "remove earlier"} {
		if _, err := home.Run("", l.toolctl, strings.Fields(line)...); err != nil {
			return err
		}
	}
	audit, err := os.ReadFile(home.Path(state + "audit.jsonl"))
	if err != nil {
		return err
	}
	var records, events [2]string
	recordName := func(id int) string { return fmt.Sprintf("%sjournal/%d.jsonl", state, id) }
	stamp := func(id int) string { return fmt.Sprintf(`"transaction":%d}`, id) }
	for i := range records {
		record, err := os.ReadFile(home.Path(recordName(firstReal + i)))
		if err != nil {
			return err
		}
		records[i] = string(record)
		for line := range strings.Lines(string(audit)) {
			if strings.Contains(line, stamp(firstReal+i)) {
				events[i] += line
			}
		}
		if !strings.Contains(events[i], `"name":"earlier"`) {
			return fmt.Errorf("transaction %d is not the one to copy: %s", firstReal+i, events[i])
		}
	}
	for id := firstReal + 2; id <= transactions; id++ {
		i := (id - firstReal) % 2
		if err := home.Write(recordName(id), strings.Replace(records[i], fmt.Sprintf(`"id":%d,`, firstReal+i), fmt.Sprintf(`"id":%d,`, id), 1)); err != nil {
			return err
		}
		audit = append(audit, strings.ReplaceAll(events[i], stamp(firstReal+i), stamp(id))...)
	}
	if err := home.Write(state+"audit.jsonl", string(audit)); err != nil {
		return err
	}
	// Otherwise the first command that syncs would wait for all these files.
	_, err = home.Run("", "sync", "--file-system", home.Dir)
	return err
}
