package app

import (
	"context"
	"io"
	"sync"

	"toolctl/internal/activity"
	"toolctl/internal/lsp/tools"
)

// servedLSP is the LSP tools inside a gateway, which starts and ends them like any server.
type servedLSP struct {
	*App
	options  ServeOptions
	recorder *activity.Recorder

	mu sync.Mutex
	// pool is nil while the tools do not run. stopped outlives it.
	pool    *tools.Pool
	stopped map[string]bool
}

func (s *servedLSP) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	options := s.LSPOptions(s.options.LSPIdle)
	options.Recorder = s.recorder
	pool := tools.NewPool(options, s.Secrets.Redactor().Known)
	defer pool.Close()
	s.use(pool)
	defer s.use(nil)
	server := tools.NewServer(pool, s.options.Version)
	tools.Record(server, s.recorder)
	return tools.Serve(ctx, server, in, out, 0)
}

func (s *servedLSP) use(pool *tools.Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pool = pool; pool != nil {
		for profile := range s.stopped {
			pool.SetRunning(profile, false)
		}
	}
}

// obey stops a language server, or lets it start again.
func (s *servedLSP) obey(order activity.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := activity.Stopped
	if s.stopped[order.Server] = true; order.Start {
		state = activity.Idle
		delete(s.stopped, order.Server)
	}
	if s.pool != nil {
		s.pool.SetRunning(order.Server, order.Start)
	} else {
		s.recorder.State(order.Server, state, "")
	}
}
