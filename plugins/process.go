package plugins

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolctl/internal/proc"
)

// exitNotice is how long a broken stream waits for the exit that explains it.
const exitNotice = 2 * time.Second

// maxGreeting is how much of a driver's stdout is kept.
const maxGreeting = 200

// process runs a driver for go-plugin, whose own runner would give it our stdin and let it outlive us.
// The driver's stdin carries nothing: its end tells the driver to exit.
type process struct {
	spec proc.Spec

	mu      sync.Mutex
	tree    *proc.Process
	stopped bool
	// overruled says that the driver was ended for something it said, or did not say. Its exit then explains nothing.
	overruled bool
	// complaint is the line of the driver's stderr that is most likely to say why it crashed.
	complaint string
	// firstOutput is the start of the driver's stdout.
	firstOutput []byte
	// logEnded is closed when all of stderr has been seen.
	logEnded chan struct{}
	// outputEnded says that the driver closed its stdout, as it does by exiting.
	outputEnded atomic.Bool
}

func (p *process) Start(context.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return errors.New("it was stopped")
	}
	p.logEnded = make(chan struct{})
	p.tree, err = proc.Start(p.spec)
	return err
}

// Wait is called by go-plugin once it has read both outputs to their end.
func (p *process) Wait(context.Context) error {
	close(p.logEnded)
	p.tree.Wait()
	return errors.Join(p.tree.Stdout.Close(), p.tree.Stderr.Close())
}

func (p *process) Kill(context.Context) error {
	p.mu.Lock()
	tree := p.tree
	p.stopped, p.overruled = true, p.overruled || tree != nil && !p.outputEnded.Load()
	p.mu.Unlock()
	if tree != nil {
		tree.Close()
	}
	return nil
}

// Read reads the driver's stdout.
func (p *process) Read(buffer []byte) (int, error) {
	n, err := p.tree.Stdout.Read(buffer)
	p.outputEnded.Store(err != nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.firstOutput = append(p.firstOutput, buffer[:min(n, maxGreeting-len(p.firstOutput))]...)
	return n, err
}

// greeting returns the start of the first line on the driver's stdout.
func (p *process) greeting() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line, _, _ := strings.Cut(string(p.firstOutput), "\n")
	return strings.TrimSpace(line)
}

// Write takes one line of the driver's stderr.
func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if text := strings.TrimSpace(string(line)); p.complaint == "" || strings.HasPrefix(text, "panic: ") {
		p.complaint = cmp.Or(text, p.complaint)
	}
	return len(line), nil
}

// exit waits briefly for the driver's exit, and describes it. It returns "" if there was none.
func (p *process) exit() string {
	if p.tree == nil {
		return ""
	}
	select {
	case <-p.logEnded:
	case <-time.After(exitNotice):
		return ""
	}
	text := "exited with code " + strconv.Itoa(p.tree.Wait())
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.overruled {
		return ""
	}
	if p.complaint != "" {
		text += ": " + p.complaint
	}
	return text
}

func (p *process) ID() string {
	if p.tree == nil {
		return ""
	}
	return strconv.Itoa(p.tree.Pid())
}

func (p *process) Name() string                  { return p.spec.Command }
func (p *process) Stdout() io.ReadCloser         { return io.NopCloser(p) }
func (p *process) Stderr() io.ReadCloser         { return p.tree.Stderr }
func (*process) Diagnose(context.Context) string { return "" }

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
