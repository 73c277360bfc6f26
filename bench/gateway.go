//go:build bench

package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/testkit"
)

func measureGatewayCall(l *lab) ([]result, error) {
	return measureRoute(l, route{[]string{"serve"}, "stub_echo", "serve", connect})
}

// measureStatelessCall is measureGatewayCall for an agent of the newer era, whose calls the gateway translates.
func measureStatelessCall(l *lab) ([]result, error) {
	return measureRoute(l, route{[]string{"serve"}, "stub_echo", "serve, translated", connectStateless})
}

// gatewayHome registers server-0, server-1 and so on, and has doctor cache their lists.
func (l *lab) gatewayHome(servers int, command []string) (*testkit.Home, error) {
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	args, err := json.Marshal(command[1:])
	if err != nil {
		return nil, err
	}
	var registry strings.Builder
	registry.WriteString("version = 1\n")
	for i := range servers {
		fmt.Fprintf(&registry, "[mcp.server-%d]\ncommand = %q\nargs = %s\nenv = { API_TOKEN = \"${secret:bench}\" }\n", i, command[0], args)
	}
	if err := home.Write(".config/toolctl/registry.toml", registry.String()); err != nil {
		return nil, err
	}
	_, err = home.Run("", l.toolctl, "doctor")
	return home, err
}

// launchTrial times a gateway from its launch to the last page of its tools, of which want are the servers'.
// It then hands the open session to after, if there is one.
func launchTrial(home *testkit.Home, want int, after func(*client) error, program string, args ...string) trial {
	return func() (time.Duration, error) {
		start := time.Now()
		c, err := connectWithBuffer(home.Command(program, args...), 1<<20)
		if err != nil {
			return 0, err
		}
		defer c.close()
		elapsed, listed := time.Since(start), 0
		for params := "{}"; params != ""; {
			page, took, err := c.call("tools/list", params)
			if err != nil {
				return 0, err
			}
			elapsed += took
			listed += len(page.Get(`tools.#(name%"server-*")#`).Array())
			params = ""
			if cursor := page.Get("nextCursor"); cursor.Exists() {
				params = `{"cursor":` + cursor.Raw + "}"
			}
		}
		if listed != want {
			return 0, fmt.Errorf("%s listed %d tools, want %d", program, listed, want)
		}
		if after != nil {
			err = after(c)
		}
		return elapsed, err
	}
}

func measureGatewayLaunch(l *lab) (results []result, err error) {
	const servers = 4
	home, err := l.gatewayHome(servers, l.pythonStub)
	if err != nil {
		return nil, err
	}
	config, err := configureMcporter(home, servers, l.pythonStub, "keep-alive")
	if err != nil {
		return nil, err
	}
	defer stopMcporter(home, config, &err) // the round of warm-up starts the daemon
	times, err := medians(7,
		launchTrial(home, servers, nil, l.toolctl, "serve"),
		launchTrial(home, servers, nil, "mcporter", append(config, "serve", "--stdio")...))
	if err != nil {
		return nil, err
	}

	var megabytes float64
	_, err = launchTrial(home, servers, func(c *client) (err error) {
		for i := range servers {
			if _, err := c.echoTrial(fmt.Sprintf("server-%d_echo", i), "hello")(); err != nil {
				return err
			}
		}
		megabytes, err = l.memory()
		return err
	}, l.toolctl, "serve")()
	return []result{
		againstPeer("launch serve and list four servers", times[0], "mcporter", times[1], 31*mayFall),
		memoryLine("memory of serve, four servers running", megabytes),
	}, err
}

func measureGatewayGrowth(l *lab) ([]result, error) {
	const tools = 50
	var trials [2]trial
	var peaks [2]float64
	for i, servers := range []int{10, 100} {
		home, err := l.gatewayHome(servers, []string{l.goStub[0], fmt.Sprint("--tools=", tools)})
		if err != nil {
			return nil, err
		}
		trials[i] = launchTrial(home, servers*tools, func(*client) error {
			peak, err := l.memory()
			peaks[i] = max(peaks[i], peak)
			return err
		}, l.toolctl, "serve")
	}
	times, err := medians(21, trials[:]...)
	if err != nil {
		return nil, err
	}
	return growthLines("launch serve and list 100 servers of 50 tools", "10 servers", times, peaks[0], peaks[1]), nil
}

func measureGatewayLoad(l *lab) ([]result, error) {
	const servers, flat = 4, 1.2
	home, err := l.gatewayHome(servers, l.goStub)
	if err != nil {
		return nil, err
	}
	c, err := connect(home.Command(l.toolctl, "serve"))
	if err != nil {
		return nil, err
	}
	defer c.close()
	var megabytes [2]float64
	for i, calls := range []int{10_000, 90_000} {
		if err := c.echoConcurrently(calls, 32, servers); err != nil {
			return nil, err
		}
		if megabytes[i], err = l.memory(); err != nil {
			return nil, err
		}
	}
	ratio := megabytes[1] / megabytes[0]
	return []result{{
		"memory of serve after 100,000 calls", fmt.Sprintf("%.1f MB", megabytes[1]), fmt.Sprintf("10,000 calls %.1f MB", megabytes[0]),
		fmt.Sprintf("%.2fx", ratio), verdict(fmt.Sprintf("at most %gx", flat), ratio <= flat),
	}}, nil
}

// echoConcurrently keeps as many calls in flight as there are callers. Each has a text of its own, so a reply
// that reaches the wrong caller fails the row. So few calls fit in a pipe, and writing never blocks.
func (c *client) echoConcurrently(calls, callers, servers int) error {
	pending := map[int64]string{}
	for calls > 0 || len(pending) > 0 {
		for ; calls > 0 && len(pending) < callers; calls-- {
			c.lastID++
			pending[c.lastID] = fmt.Sprintf("%0100d", c.lastID)
			if _, err := fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"server-%d_echo","arguments":{"text":%q}}}`+"\n",
				c.lastID, calls%servers, pending[c.lastID]); err != nil {
				return err
			}
		}
		line, err := c.out.ReadSlice('\n')
		if err != nil {
			return err
		}
		if isNotification(line) {
			continue
		}
		id := gjson.GetBytes(line, "id").Int()
		if want, ok := pending[id]; !ok || gjson.GetBytes(line, "result.content.0.text").Str != want {
			return fmt.Errorf("unexpected reply %.300s", line)
		}
		delete(pending, id)
	}
	return nil
}
