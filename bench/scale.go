//go:build bench

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"toolctl/internal/testkit"
)

// growthLimit is how much more a job ten times as large may cost: linear, and a fifth for noise and sorting.
const growthLimit = 12

// job is one toolctl command at one size, with the command that undoes it, if it writes.
type job struct {
	home       *testkit.Home
	args, undo []string
	want       string
}

// trial runs the job, and keeps in peak the most megabytes that it has had resident.
// GNU time starts it, because a child of this process would begin with this process's peak.
func (j job) trial(l *lab, peak *float64) trial {
	timed := commandTrial(j.home, j.want, l.toolctl, j.args...)
	undo := func(err error) error {
		if err == nil && j.undo != nil {
			_, err = j.home.Run("", l.toolctl, j.undo...)
		}
		return err
	}
	return func() (time.Duration, error) {
		if *peak == 0 {
			output, err := j.home.Run("", "/usr/bin/time", append([]string{"--format", "peak KiB %M", l.toolctl}, j.args...)...)
			if err == nil {
				_, kibibytes, _ := strings.Cut(output, "peak KiB ")
				_, err = fmt.Sscan(kibibytes, peak)
				*peak *= 1024 / 1e6
			}
			if err := undo(err); err != nil {
				return 0, err
			}
		}
		elapsed, err := timed()
		return elapsed, undo(err)
	}
}

// growth compares the time and the memory of a job with those of the same job at a tenth of the size.
func growth(l *lab, work, smallLabel string, small, large job) ([]result, error) {
	var smallPeak, largePeak float64
	times, err := medians(3, small.trial(l, &smallPeak), large.trial(l, &largePeak))
	if err != nil {
		return nil, err
	}
	return growthLines(work, smallLabel, times, smallPeak, largePeak), nil
}

// growthLines reports on two times, of which the smaller job's comes first, and on two peaks.
func growthLines(work, smallLabel string, times []time.Duration, smallPeak, largePeak float64) []result {
	return []result{
		growthLine(work, formatTime(times[1]), smallLabel+" "+formatTime(times[0]), float64(times[1])/float64(times[0])),
		growthLine("  its memory", fmt.Sprintf("%.1f MB", largePeak), fmt.Sprintf("%s %.1f MB", smallLabel, smallPeak), largePeak/smallPeak),
	}
}

func growthLine(work, large, small string, ratio float64) result {
	return result{work, large, small, fmt.Sprintf("%.1fx", ratio), verdict(fmt.Sprintf("at most %dx", growthLimit), ratio <= growthLimit)}
}

// measureManyServers grows the registry from 100 servers to 1,000, over six agents.
func measureManyServers(l *lab) ([]result, error) {
	var exports [2]job
	for i, count := range []int{100, 1000} {
		home, ids, err := l.newAgentsHome()
		if err != nil {
			return nil, err
		}
		if err := home.Write(".config/toolctl/registry.toml", registryOf(count)); err != nil {
			return nil, err
		}
		export := append([]string{"export"}, ids...)
		exports[i] = job{home, export, append(slices.Clip(export), "--remove"), fmt.Sprintf("server-%d", count-1)}
	}
	results, err := growth(l, "export 1,000 servers to six agents", "100 servers", exports[0], exports[1])
	if err != nil {
		return nil, err
	}
	for _, export := range exports {
		if _, err := export.home.Run("", l.toolctl, export.args...); err != nil {
			return nil, err
		}
		if err := checkAgentsHave(export.home, export.want); err != nil {
			return nil, err
		}
	}
	for _, args := range [][]string{{"status", "--check"}, {"list"}} {
		reading := func(export job) job { return job{home: export.home, args: args, want: export.want} }
		lines, err := growth(l, args[0]+" of those", "100 servers", reading(exports[0]), reading(exports[1]))
		if err != nil {
			return nil, err
		}
		results = append(results, lines...)
	}
	return results, nil
}

// registryOf has servers that are in turn plain, in need of a secret, and remote.
func registryOf(servers int) string {
	definitions := []string{
		`command = "my-server"` + "\n" + `args = ["--port", "7"]`,
		`command = "my-server"` + "\n" + `env = { API_TOKEN = "${secret:bench}" }`,
		`url = "https://example.com/mcp"`,
	}
	var text strings.Builder
	text.WriteString("version = 1\n")
	for i := range servers {
		fmt.Fprintf(&text, "\n[mcp.server-%d]\n%s\n", i, definitions[i%len(definitions)])
	}
	return text.String()
}

// measureLargeFile grows Claude Code's file from 5 MB to 50 MB.
func measureLargeFile(l *lab) ([]result, error) {
	const server = "the-new-server"
	var adds [2]job
	for i, size := range []int{5e6, 50e6} {
		home, err := l.newHome()
		if err != nil {
			return nil, err
		}
		if err := home.Write(".claude.json", claudeStateOf(size)); err != nil {
			return nil, err
		}
		adds[i] = job{home, []string{"add", server, "--to", "claude", "--", "my-server"}, []string{"remove", server}, ".claude.json"}
	}
	return growth(l, "add to a .claude.json of 50 MB", "5 MB", adds[0], adds[1])
}

// claudeStateOf is a file that has grown as real ones do, by projects and their histories.
func claudeStateOf(size int) string {
	const prompt = `
        {
          "display": "Rename \"total\" in src/cart.ts, then run the tests and tell me what fails.\n",
          "pastedContents": {}
        }`
	history := strings.Repeat(prompt+",", 99) + prompt
	var text strings.Builder
	text.WriteString("{\n  \"numStartups\": 412,\n  \"projects\": {")
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "\n    \"/src/project-%d\": {\n      \"allowedTools\": [],\n      \"history\": [%s\n      ]\n    },", i, history)
	}
	text.WriteString("\n    \"/src\": {}\n  },\n  \"mcpServers\": {}\n}\n")
	return text.String()
}
