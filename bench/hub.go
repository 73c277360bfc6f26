//go:build bench

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/creack/pty"
)

// measureHub compares the hub's first frame with list, each from its start until a terminal has a server's name.
func measureHub(l *lab) ([]result, error) {
	const servers = 200
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	if err := home.Write(".config/toolctl/registry.toml", registryOf(servers)); err != nil {
		return nil, err
	}
	untilShown := func(name string) trial {
		return func() (time.Duration, error) {
			command := home.Command(l.toolctl, name)
			command.Env = append(command.Env, "TERM=xterm-256color")
			start := time.Now()
			terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: 80, Rows: 24})
			if err != nil {
				return 0, err
			}
			defer terminal.Close()
			var shown []byte
			for chunk := make([]byte, 4096); !bytes.Contains(shown, []byte("server-0")); {
				n, err := terminal.Read(chunk)
				if shown = append(shown, chunk[:n]...); err != nil {
					return 0, errors.Join(fmt.Errorf("%s showed no server: %q", name, shown), command.Wait())
				}
			}
			elapsed := time.Since(start)
			_, _ = terminal.WriteString("q") // list may have ended
			_, _ = io.Copy(io.Discard, terminal)
			return elapsed, command.Wait()
		}
	}
	times, err := medians(31, untilShown("hub"), untilShown("list"))
	if err != nil {
		return nil, err
	}
	line := againstFloor(fmt.Sprintf("the hub's first frame, %d servers", servers), times[0], times[1], 3)
	line.theirs = "list " + formatTime(times[1])
	return []result{line}, nil
}
