package mux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
	"toolctl/plugins"
)

const (
	// linger lets a server that was started only to be listed add the tools that depend on the client.
	linger = time.Second
	// relistPause bounds the work that a server can cause by announcing changes.
	relistPause = 50 * time.Millisecond
	maxPages    = 10000
)

// kind is one of the four lists.
type kind int

const (
	tools kind = iota
	prompts
	resources
	templates
)

// listKind has a list's method, its key in the result, its capability, and the member that identifies an item.
type listKind struct{ method, key, capability, identity string }

var kinds = [...]listKind{
	tools:     {"tools/list", "tools", "tools", "name"},
	prompts:   {"prompts/list", "prompts", "prompts", "name"},
	resources: {"resources/list", "resources", "resources", "uri"},
	templates: {"resources/templates/list", "resourceTemplates", "resources", "uriTemplate"},
}

func itemsOf(lists *toolcache.Lists) [len(kinds)]*[]json.RawMessage {
	return [...]*[]json.RawMessage{&lists.Tools, &lists.Prompts, &lists.Resources, &lists.Templates}
}

// declares needs the lock.
func (s *server) declares(capability string) bool {
	return s.lists != nil && rpc.IsObject(rpc.Get(s.lists.Capabilities, capability))
}

// lacksCompletions is false if that is not known. The first revision had no capability for them. It needs the lock.
func (s *server) lacksCompletions() bool {
	return s.lists != nil && s.lists.ProtocolVersion > "2024-11-05" && !s.declares("completions")
}

// keepListed reads the lists now and whenever they change, until the process ends.
func (p *process) keepListed() error {
	var unused <-chan time.Time
	for {
		if err := p.relist(); err != nil {
			return err
		}
		if unused == nil {
			unused = time.After(linger)
			p.mux.options.Started()
		}
		for isStale := false; !isStale; {
			select {
			case <-p.ctx.Done():
				return context.Cause(p.ctx)
			case <-unused:
				p.stopIfUnwanted()
			case <-p.stale:
				isStale = true
			}
		}
		time.Sleep(relistPause)
	}
}

func (p *process) stopIfUnwanted() {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	if p.process == p && !p.wanted {
		p.halt(errors.New("it was started only to be listed"))
		p.report(activity.Idle, "")
	}
}

// relist fails only if that leaves the server without any lists. A busy server may be slow to list, and still work.
func (p *process) relist() error {
	limit := p.entry.StartupLimit()
	ctx, cancel := context.WithTimeoutCause(p.ctx, limit, fmt.Errorf("did not list what it offers within %v; run toolctl doctor %s", limit, p.entry.Name))
	defer cancel()
	lists := &toolcache.Lists{
		ProtocolVersion: rpc.String(p.greeting, "protocolVersion"), Capabilities: rpc.Get(p.greeting, "capabilities"),
		Instructions: rpc.String(p.greeting, "instructions"),
	}
	p.mux.mu.Lock()
	old := p.lists
	p.mux.mu.Unlock()
	for k, items := range itemsOf(lists) {
		if !rpc.IsObject(rpc.Get(lists.Capabilities, kinds[k].capability)) {
			continue
		}
		var err error
		*items, err = p.readList(ctx, kind(k))
		switch _, isRefused := errors.AsType[*refusal](err); {
		case err == nil:
		case p.ctx.Err() != nil, old == nil && kind(k) == tools:
			return err
		default:
			if !isRefused || kind(k) == tools { // Many servers declare resources and have no templates.
				p.warn(err)
			}
			if old != nil {
				*items = *itemsOf(old)[k]
			}
		}
	}
	if usable(lists, p.warn); reflect.DeepEqual(lists, old) {
		return nil
	}
	if err := p.mux.options.Save(p.entry, lists); err != nil {
		p.warn(fmt.Errorf("its lists are not cached: %w", err))
	}
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	if p.process == p {
		if p.lists = lists; old == nil && p.mux.isListed() && p.mux.greeter != nil && p.mux.greeter.listsOnce() {
			p.warn(errLate)
		}
		p.mux.changed()
		p.mux.checkListed()
	}
	return nil
}

func (p *process) readList(ctx context.Context, k kind) (items []json.RawMessage, err error) {
	params, seen, size := []byte(emptyObject), map[string]bool{}, 0
	for {
		page, err := p.ask(ctx, kinds[k].method, params)
		if err != nil {
			return nil, err
		}
		if size += len(page); size > plugins.MaxMessageSize || len(seen) >= maxPages {
			return nil, fmt.Errorf("its %s has more than %d MiB or %d pages", kinds[k].method, plugins.MaxMessageSize>>20, maxPages)
		}
		for item := range rpc.Elements(rpc.Get(page, kinds[k].key)) {
			items = append(items, item)
		}
		cursor, hasMore := rpc.Text(rpc.Get(page, "nextCursor"))
		if !hasMore || seen[cursor] {
			return items, nil
		}
		seen[cursor], params = true, rpc.Object("cursor", rpc.Quote(cursor))
	}
}
