package activity

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A process's folder holds these, and its orders.
const (
	lockFile    = "lock"
	statusFile  = "status.json"
	orderSuffix = ".order"
)

// Process is a running toolctl that offers servers to an agent.
type Process struct {
	Version int `json:"version"`
	PID     int `json:"pid"`
	// Command is Run, Serve or LSP.
	Command   string    `json:"command"`
	Agents    []string  `json:"agents"`
	Workspace string    `json:"workspace,omitempty"`
	Since     time.Time `json:"since"`
	Servers   []Server  `json:"servers"`
	// id names the folder. A pid would not do: it is reused, and containers share state folders.
	id string
}

// Server is the state of one server in one process.
type Server struct {
	Name   string    `json:"name"`
	State  string    `json:"state"`
	Detail string    `json:"detail,omitempty"`
	Since  time.Time `json:"since"`
}

func newProcess() Process {
	return Process{
		Version: formatVersion, PID: os.Getpid(), Command: Serve, Since: time.Now().UTC(),
		Agents: []string{}, Servers: []Server{}, id: rand.Text(),
	}
}

func (p Process) version() int { return p.Version }

func (p Process) find(name string) (int, bool) {
	return slices.BinarySearchFunc(p.Servers, name, func(s Server, name string) int { return cmp.Compare(s.Name, name) })
}

// Server returns the named server, which is Gone if the process does not offer it.
func (p Process) Server(name string) Server {
	if i, found := p.find(name); found {
		return p.Servers[i]
	}
	return Server{Name: name, State: Gone}
}

func (p *Process) set(server Server) {
	i, found := p.find(server.Name)
	if found {
		p.Servers = slices.Delete(p.Servers, i, i+1)
	}
	if server.State != Gone {
		p.Servers = slices.Insert(p.Servers, i, server)
	}
}

// seat is a process's own folder. The process counts as running while it holds the lock there,
// which the system releases however it ends.
type seat struct {
	dir  string
	lock *flock.Flock
	// isLost is set while the status is not on disk as it should be.
	isLost bool
}

func (s *seat) publish(process Process) (err error) {
	defer func() { s.isLost = err != nil }()
	if s.lock == nil {
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		lock := flock.New(filepath.Join(s.dir, lockFile))
		if err := lock.Lock(); err != nil {
			return err
		}
		s.lock = lock
	}
	return replaceFile(filepath.Join(s.dir, statusFile), process)
}

func (s *seat) leave() {
	if s.lock != nil {
		_ = s.lock.Close()
		_ = os.RemoveAll(s.dir) // What stays is cleared away as if the process had been killed.
		s.lock = nil
	}
}

type storedOrder struct {
	Version int    `json:"version"`
	Server  string `json:"server"`
	Start   bool   `json:"start"`
}

func (o storedOrder) version() int { return o.Version }

// nextOrder returns the oldest order and its file, or no file.
func (s *seat) nextOrder() (Order, string) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) { // The state folder was emptied.
		s.leave()
		s.isLost = true
	}
	for _, entry := range entries {
		if path := filepath.Join(s.dir, entry.Name()); strings.HasSuffix(path, orderSuffix) {
			if order, found, _ := readValue[storedOrder](path); found {
				return Order{order.Server, order.Start}, path
			}
		}
	}
	return Order{}, ""
}

func (s *seat) acknowledge(file string) { _ = os.Remove(file) } // An order that stays is repeated, which is harmless.

// Processes lists those that run, oldest first, and clears away what the killed have left.
func (s Store) Processes() ([]Process, error) {
	entries, err := os.ReadDir(s.processes())
	processes := []Process{}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		process, runs, err := s.process(entry.Name())
		if err != nil {
			return nil, err
		}
		if runs {
			processes = append(processes, process)
		}
	}
	slices.SortFunc(processes, func(a, b Process) int { return a.Since.Compare(b.Since) })
	return processes, unlessMissing(err)
}

func (s Store) process(id string) (process Process, runs bool, err error) {
	dir := filepath.Join(s.processes(), id)
	status := filepath.Join(dir, statusFile)
	if _, err := os.Stat(status); err != nil {
		// The status is written after the lock is taken, so this may be a process that is just starting.
		if info, err := os.Stat(dir); err != nil || time.Since(info.ModTime()) < time.Minute {
			return Process{}, false, unlessMissing(err)
		}
	}
	// A shared lock keeps two who look from taking each other for the process.
	probe := flock.New(filepath.Join(dir, lockFile))
	isFree, err := probe.TryRLock()
	_ = probe.Close()
	if isFree {
		_ = os.RemoveAll(dir)
	}
	if isFree || err != nil {
		return Process{}, false, unlessMissing(err)
	}
	process, runs, err = readValue[Process](status)
	process.id = id
	return process, runs, err
}

// Order has a process stop or start a server, and returns the server's state once the order has had its effect.
// If the context ends first, an order that the process has not taken yet is withdrawn.
func (s Store) Order(ctx context.Context, process Process, order Order) (Server, error) {
	before := process.Server(order.Server)
	file := filepath.Join(s.processes(), process.id, fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), rand.Text()[:8], orderSuffix))
	if err := replaceFile(file, storedOrder{formatVersion, order.Server, order.Start}); unlessMissing(err) != nil {
		return before, err
	}
	defer os.Remove(file)
	for ticks := time.Tick(20 * time.Millisecond); ; {
		_, waiting := os.Stat(file)
		now, _, err := s.process(process.id)
		server := now.Server(order.Server)
		isDone := server.State == Stopped
		if order.Start {
			isDone = server.State == Running || server.State == Idle || server.State != Starting && !server.Since.Equal(before.Since)
		}
		if err != nil || server.State == Gone || isDone && waiting != nil {
			return server, err
		}
		select {
		case <-ctx.Done():
			return server, ctx.Err()
		case <-ticks:
		}
	}
}
