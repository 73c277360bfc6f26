package rpc

import (
	"slices"
	"sync"
)

const tailLines = 20

// Tail remembers the end of a log, to explain a failure with. It is safe for concurrent use.
type Tail struct {
	mu    sync.Mutex
	lines []string
}

// Add passes over an empty line.
func (t *Tail) Add(line string) {
	if line == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines[max(0, len(t.lines)-tailLines+1):], line)
}

// Lines returns the last lines, oldest first.
func (t *Tail) Lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lines)
}
