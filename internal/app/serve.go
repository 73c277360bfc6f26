package app

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/gateway"
	"toolctl/internal/gateway/mux"
	"toolctl/internal/lsp/discover"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
	"toolctl/registry"
)

// watchInterval is how often a gateway looks at the user's files. A change counts once it has been seen twice,
// so a file that an editor has emptied and not yet filled stops no server.
const watchInterval = 200 * time.Millisecond

// ServeOptions says what a gateway serves.
type ServeOptions struct {
	// Agent, unless empty, applies the entries' agents lists.
	Agent         string
	Version       string
	ResourceTools bool
	// Search is as in mux.Options.
	Search bool
	// LSPIdle is how long a language server runs without use.
	LSPIdle   time.Duration
	Approvals func(*registry.Entry) gateway.Approvals
	// Started, unless nil, is called after each start of a server.
	Started func()
	// Log gets warnings and the servers' stderr, redacted. It must not block.
	Log func(line string)
}

// Gateway returns the servers in force as one driver, which follows the user's files and orders until stop is called.
func (a *App) Gateway(options ServeOptions) (core *mux.Mux, stop func(), err error) {
	source := &servedEntries{App: a, options: options}
	stamp := source.stamp()
	entries, err := source.read()
	if err != nil {
		return nil, nil, err
	}
	redactor, cache := a.Secrets.Redactor(), toolcache.Cache{Dir: a.Dirs.Cache, Workspace: a.Workspace}
	recorder := a.Record(activity.Serve)
	source.bridge = &servedLSP{App: a, options: options, recorder: recorder, stopped: map[string]bool{}}
	core = mux.New(mux.Options{
		Version: options.Version, Agent: options.Agent, ResourceTools: options.ResourceTools, Search: options.Search,
		Reach: source.reach, Approvals: options.Approvals, Recorder: recorder, Log: options.Log, Redact: a.printable,
		Load: func(entry *registry.Entry) *toolcache.Lists {
			lists, _ := cache.Load(entry) // the server itself can say what a damaged file cannot
			return lists
		},
		Started: options.Started, Stalls: cache.Stalls, NoteStall: cache.NoteStall,
		Save: func(entry *registry.Entry, lists *toolcache.Lists) error { return cache.Save(entry, lists, redactor) },
	})
	core.Update(entries)
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { source.follow(ctx, core, recorder.Orders(), stamp) })
	return core, func() {
		cancel()
		following.Wait()
		core.Close()
		recorder.Close()
	}, nil
}

func (a *App) printable(text string) string {
	return activity.Printable(text, a.Secrets.Redactor().String)
}

// servedEntries reads what a gateway serves from the user's files.
type servedEntries struct {
	*App
	options ServeOptions
	// workspace is the last one that could be read.
	workspace *registry.File
	bridge    *servedLSP
}

func (s *servedEntries) follow(ctx context.Context, core *mux.Mux, orders <-chan activity.Order, applied string) {
	for ticks, seen := time.Tick(watchInterval), applied; ; {
		select {
		case <-ctx.Done():
			return
		case order := <-orders:
			s.Secrets.Forget() // the keyring's own tools may have changed one
			if !core.Obey(order) {
				s.bridge.obey(order)
			}
		case <-ticks:
			earlier := seen
			if seen = s.stamp(); seen != earlier || seen == applied {
				continue
			}
			applied = seen
			if entries, err := s.read(); err != nil {
				s.warn("the servers stay as they were", err)
			} else {
				core.Update(entries)
			}
		}
	}
}

func (s *servedEntries) warn(outcome string, err error) {
	s.options.Log(s.printable(fmt.Sprintf("toolctl: %s: %v", outcome, err)))
}

// stamp differs whenever one of the files has changed.
func (s *servedEntries) stamp() (stamp string) {
	for _, path := range []string{s.Dirs.Registry(), s.PathOf(registry.Workspace), s.trustStore().Path()} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprint(info.ModTime().UnixNano(), info.Size())
		}
		stamp += ";"
	}
	return stamp
}

func (s *servedEntries) read() ([]*registry.Entry, error) {
	user, err := registry.Load(s.Dirs.Registry())
	if err != nil {
		return nil, err
	}
	if s.options.Agent != "" && !slices.Contains(user.AgentIDs(), s.options.Agent) {
		return nil, registry.UnknownAgent(s.options.Agent, user.AgentIDs())
	}
	view, err := s.viewOver(user)
	if err == nil {
		s.workspace = view.Workspace
	} else {
		// A broken project must not take the user's own servers away, nor keep changes to them from counting.
		s.warn("changes to the workspace's servers are left out", err)
		trust, err := s.trustStore().Load(s.Workspace)
		if s.workspace == nil || err != nil {
			s.workspace = &registry.File{}
		}
		view = registry.Layered(user, s.workspace, trust)
	}
	file, err := view.Narrowed(s.Toolset)
	if err != nil {
		return nil, err
	}
	var entries []*registry.Entry
	hasProfile := false
	for _, entry := range file.Entries() {
		switch {
		case entry.Bar == registry.Untrusted:
			s.warn("left out", entry.Refusal())
		case !s.serves(entry):
		case entry.Kind == registry.MCP:
			entries = append(entries, entry)
		default:
			hasProfile = true
		}
	}
	if hasProfile || s.Toolset == "" && s.discoversFit() {
		// The version keys the cached list of the tools.
		entries = append(entries, &registry.Entry{Name: registry.BridgeName, Kind: registry.LSP, Args: []string{s.options.Version}})
	}
	return entries, nil
}

func (s *servedEntries) serves(entry *registry.Entry) bool {
	return entry.IsEnabled() && (s.options.Agent == "" || entry.IsFor(s.options.Agent))
}

// discoversFit reports whether a language server that nobody registered can serve some file of the workspace.
func (s *servedEntries) discoversFit() bool {
	servers, _, err := s.LanguageServers()
	census := sync.OnceValue(func() discover.Census { return discover.TakeCensus(s.Workspace) })
	return err == nil && slices.ContainsFunc(servers, func(server discover.Server) bool {
		return server.Origin != discover.FromRegistry && server.Problem == nil && len(census().Languages(server.Entry)) > 0
	})
}

func (s *servedEntries) reach(ctx context.Context, entry *registry.Entry) (plugins.Driver, plugins.Target, func(), error) {
	if entry.Kind == registry.LSP {
		return mux.InProcess(s.bridge.serve), plugins.Target{Name: entry.Name}, func() {}, nil
	}
	prepared, err := s.Preparer().Prepare(ctx, entry)
	if err != nil {
		return nil, plugins.Target{}, nil, err
	}
	driver, stop, err := s.Driver(entry.Driver())
	return driver, prepared.Target, stop, err
}
