//go:build bench

package main

import (
	"fmt"
	"strings"
	"syscall"
	"time"
)

// measureLSPPeer asks toolctl and cclsp about the same edits. A wrong answer is reported in place of a time.
func measureLSPPeer(l *lab) ([]result, error) {
	var results []result
	for _, server := range []languageServer{pyright, typescript} {
		line, err := compareWithCclsp(l, server)
		if err != nil {
			return results, fmt.Errorf("%s: %w", server.command, err)
		}
		results = append(results, line)
	}
	return results, nil
}

func compareWithCclsp(l *lab, server languageServer) (result, error) {
	const rounds = 3
	home, err := l.newHome()
	if err != nil {
		return result{}, err
	}
	if err := home.WriteFiles(server.projects("project/", "peer/")); err != nil {
		return result{}, err
	}
	_, extension, _ := strings.Cut(server.file, ".")
	profile := map[string]any{"extensions": []string{extension}, "command": []string{server.command, "--stdio"}, "rootDir": home.Path("peer")}
	if err := writeJSON(home, "cclsp.json", map[string]any{"servers": []any{profile}}); err != nil {
		return result{}, err
	}
	ours, err := connect(home.Command(l.toolctl, "lsp", "serve", "--root", home.Project))
	if err != nil {
		return result{}, err
	}
	defer ours.close()
	// The shell drops cclsp's log, which would bury the report.
	peer := home.Command("sh", "-c", `CCLSP_CONFIG_PATH=$1 exec cclsp 2>/dev/null`, "sh", home.Path("cclsp.json"))
	peer.Dir = home.Path("peer")
	theirs, err := connect(peer)
	if err != nil {
		return result{}, err
	}
	defer theirs.close()
	defer func() { _ = peer.Process.Signal(syscall.SIGTERM) }() // it outlives its stdin

	edits := 1000
	// editing counts in wrong the answers that lack the edit's mistake, but for that of the warm-up.
	editing := func(c *client, project, params string, wrong *int) trial {
		isWarm := false
		return func() (time.Duration, error) {
			edits++
			if err := home.Write(project+server.file, server.source()+fmt.Sprintf(server.mistake, edits)); err != nil {
				return 0, err
			}
			outcome, elapsed, err := c.call("tools/call", params)
			if err == nil && (outcome.Get("isError").Bool() || strings.HasPrefix(outcome.Get("content.0.text").Str, "Error")) {
				err = fmt.Errorf("the question failed: %.300s", outcome.Raw)
			}
			if isWarm && checkMistake(outcome.Raw, edits) != nil {
				*wrong++
			}
			isWarm = true
			return elapsed, err
		}
	}
	var ourWrong, theirWrong int
	times, err := medians(rounds,
		editing(ours, "project/", server.bridgeCall(), &ourWrong),
		editing(theirs, "peer/", fmt.Sprintf(`{"name":"get_diagnostics","arguments":{"file_path":%q}}`, home.Path("peer/"+server.file)), &theirWrong))
	if err != nil {
		return result{}, err
	}
	if ourWrong > 0 {
		return result{}, fmt.Errorf("toolctl missed %d of %d edits", ourWrong, rounds)
	}
	line := againstPeer("first edits to diagnostics, "+server.language, times[0], "cclsp", times[1], 0)
	if theirWrong > 0 {
		line.theirs, line.ratio = fmt.Sprintf("cclsp wrong in %d of %d", theirWrong, rounds), ""
	}
	return line, nil
}
