//go:build unix

package proc

import (
	"bytes"
	"os"
	"sync"
	"syscall"
	"time"
)

// killPatience bounds the wait for a process that even SIGKILL does not end, such as one stuck on a dead disk.
const killPatience = 2 * time.Second

// identity tells a process from a later one with the same id.
type identity struct {
	pid int
	// born is in the OS's own unit.
	born int64
}

// process is a living row of the process table.
type process struct {
	identity
	parent, group int
	mark          string
}

// census reads the part of the process table that can hold our trees.
type census struct {
	markName string
	// since is when toolctl started. The environment of an older process is never read.
	since int64

	mu      sync.Mutex
	takenAt time.Time
	rows    []process
}

var ownCensus = sync.OnceValue(func() *census {
	return &census{markName: markName(), since: birthOf(os.Getpid())}
})

// take returns rows that were read after the call began. Callers that come together share one reading.
func (c *census) take() []process {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.takenAt.After(asked) {
		return c.rows
	}
	c.takenAt = time.Now()
	c.rows = processesSince(c.since)
	prefix := []byte(c.markName + "=")
	for i, row := range c.rows {
		for entry := range bytes.SplitSeq(environmentOf(row.pid), []byte{0}) {
			if mark, ok := bytes.CutPrefix(entry, prefix); ok {
				c.rows[i].mark = string(mark)
			}
		}
	}
	return c.rows
}

// sweep ends the processes that belong, and their descendants: after the grace with SIGTERM, later with SIGKILL.
func (c *census) sweep(grace time.Duration, belongs func(process) bool) {
	// Members are remembered, because one that was known only by its parent is about to lose it.
	seen := map[identity]bool{}
	var termedAt time.Time
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members := withDescendants(c.take(), func(p process) bool {
			return seen[p.identity] || belongs(p)
		})
		if len(members) == 0 {
			return
		}
		// What a process starts in order to clean up after SIGTERM gets no SIGTERM of its own.
		term := termedAt.IsZero() && time.Since(began) >= grace
		if term {
			termedAt = time.Now()
		}
		kill := !termedAt.IsZero() && time.Since(termedAt) >= termGrace
		for _, member := range members {
			seen[member.identity] = true
			if kill {
				_ = syscall.Kill(member.pid, syscall.SIGKILL)
			} else if term {
				_ = syscall.Kill(member.pid, syscall.SIGTERM)
			}
		}
		if kill && time.Since(termedAt) >= termGrace+killPatience {
			return
		}
		time.Sleep(pause)
	}
}

func withDescendants(rows []process, belongs func(process) bool) []process {
	var members []process
	children := map[int][]process{}
	for _, row := range rows {
		if belongs(row) {
			members = append(members, row)
		} else {
			children[row.parent] = append(children[row.parent], row)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}
