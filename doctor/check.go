package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolctl/internal/mcpclient"
	"toolctl/internal/proc"
	"toolctl/plugins"
	"toolctl/registry"
)

// check is the examination of one entry.
type check struct {
	*Doctor
	entry    *registry.Entry
	prefetch func()
	// limit bounds the handshake, and then the listing.
	limit time.Duration

	session  *mcpclient.Session
	evidence mcpclient.Evidence
	result   Result
}

func (c *check) run(ctx context.Context) Result {
	start := time.Now()
	c.result = Result{Name: c.entry.Name, Kind: c.entry.Kind, Transport: c.entry.Driver(), Status: Ready, CheckedAt: start.UTC().Truncate(time.Second)}
	if !c.entry.IsEnabled() {
		c.result.Status, c.result.Summary, c.result.Fix = Disabled, "not checked", "run toolctl enable "+c.entry.Name
		return c.result
	}
	if stage, fault := c.examine(ctx); fault != nil {
		c.fail(stage, fault)
	}
	c.weighNoise()
	c.result.DurationMs = time.Since(start).Milliseconds()
	c.result.clean(c.Preparer.Store.Redactor().String)
	return c.result
}

// examine goes through the stages, and returns the first fault with the stage that it befell.
func (c *check) examine(ctx context.Context) (Stage, *plugins.Fault) {
	driver, hasDriver := c.Drivers[c.entry.Driver()]
	if !hasDriver && c.entry.Kind == registry.MCP {
		return StageStart, c.noDriver()
	}
	if len(c.entry.References(registry.SecretRef)) > 0 {
		c.prefetch()
	}
	prepared, err := c.Preparer.Prepare(ctx, c.entry)
	if err != nil {
		return StageResolve, unresolved(err)
	}
	target := prepared.Target
	if c.entry.Kind == registry.LSP {
		return StageStart, c.findCommand(target)
	}
	if stage, fault := c.connect(ctx, driver, target); fault != nil {
		return stage, fault
	}
	fault := c.list(ctx)
	c.evidence = c.session.Evidence()
	return StageList, fault
}

func (c *check) findCommand(target plugins.Target) *plugins.Fault {
	path, err := proc.Look(proc.Spec{Command: target.Command, Env: target.Env, Dir: target.Dir})
	if refusal, ok := errors.AsType[*proc.StartError](err); ok {
		return &plugins.Fault{Cause: plugins.Cause(refusal.Cause), Detail: refusal.Detail, Fix: refusal.Fix}
	}
	if err != nil {
		return plugins.AsFault(err, plugins.CauseCommandMissing)
	}
	c.result.Summary = "command found; nothing else was checked"
	c.result.Detail = "the language server is " + path + ", and it was not started"
	return nil
}

func (c *check) connect(ctx context.Context, driver plugins.Driver, target plugins.Target) (Stage, *plugins.Fault) {
	session, err := mcpclient.Connect(ctx, driver, target, mcpclient.Options{Timeout: c.limit, Version: c.Version})
	if err != nil {
		stage := StageStart
		if failure, ok := errors.AsType[*mcpclient.Error](err); ok {
			if c.evidence = failure.Evidence; failure.Opened {
				stage = StageHandshake
			}
		}
		return stage, plugins.AsFault(err, plugins.CauseDriver)
	}
	c.session = session
	greeting := session.Client.InitializeResult()
	c.result.ProtocolVersion = greeting.ProtocolVersion
	if info := greeting.ServerInfo; info != nil {
		c.result.Server = strings.TrimSpace(info.Name + " " + info.Version)
	}
	return StageHandshake, nil
}

// list asks only for what the server advertises: a server with tools alone is healthy.
func (c *check) list(ctx context.Context) *plugins.Fault {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	offered := c.session.Capabilities()
	var found []string
	for _, kind := range []struct {
		noun    string
		offered bool
		count   func(context.Context) (int, error)
		total   *int
	}{
		{"tool", offered.Tools != nil, counting(c.session.Tools), &c.result.Tools},
		{"prompt", offered.Prompts != nil, counting(c.session.Prompts), &c.result.Prompts},
		{"resource", offered.Resources != nil, counting(c.session.Resources), &c.result.Resources},
	} {
		if !kind.offered {
			continue
		}
		count, err := kind.count(ctx)
		if err != nil {
			fault := *plugins.AsFault(err, mcpclient.CauseProtocol)
			fault.Detail = kind.noun + "s/list failed: " + fault.Detail
			return &fault
		}
		if *kind.total = count; count > 0 {
			found = append(found, plural(count, kind.noun))
		}
	}
	if c.result.Summary = strings.Join(found, ", "); len(found) == 0 {
		c.result.Summary = "no tools, prompts or resources"
	}
	return nil
}

func counting[T any](list func(context.Context) ([]T, error)) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) {
		items, err := list(ctx)
		return len(items), err
	}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

func (c *check) close() {
	if c.session != nil {
		_ = c.session.Close() // the result stands however the server ends
	}
}
