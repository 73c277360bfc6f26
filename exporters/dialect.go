package exporters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
	"toolctl/secrets"
)

// MCPDialect describes how an agent spells an MCP server. A key that is empty is one that the agent
// lacks, except where a default is named. A slash in a key nests it.
type MCPDialect struct {
	// Command, Args, Env, Headers and TypeKey default to command, args, env, headers and type.
	Command, Args, Env, Headers, TypeKey string
	// Argv means that Command holds the arguments too.
	Argv bool
	// NameKey repeats the entry's name inside it.
	NameKey, Cwd string
	// LikelyCwd, Bearer (a token for the Authorization header) and Description are read and never written.
	LikelyCwd, Bearer, Description string
	// HeadersHelper is a shell command that prints headers.
	HeadersHelper string
	// SplitsCommand means that the command may be a whole command line.
	SplitsCommand    bool
	Stdio, HTTP, SSE Shape
	// Bare is the transport of a URL that has no type. The default is http.
	Bare                        string
	StartupTimeout, CallTimeout Timeout
	// Off is the member that switches an entry off. LikelyOff is one that the agent's makers do not document:
	// an import heeds it, and an export does not rely on it.
	Off, LikelyOff splice.Member
	// Allow and Deny are lists of exact tool names.
	Allow, Deny    string
	EmptyAllowsAll bool
	Expands        Expansion
	// Variables is set for an agent that does not hand its whole environment to a server.
	Variables Forwarder
	// StdioOnly and RemoteOnly are further keys that make no sense, or break the file, on the other kind of entry.
	StdioOnly, RemoteOnly []string
	// Private lists keys without which the server would not work, and that have no equal in the registry.
	Private []string
	// Own lists the agent's further settings, which stay in its file. Guards are those that limit the server.
	Own, Guards []string
	// DropsEnv matches the names that the agent discards from an entry's variables.
	DropsEnv func(name string) bool
	// Defaults are members that the agent needs, but whose values are the user's to change.
	Defaults, StdioDefaults, RemoteDefaults splice.Object
	// Layouts is Flatten, for an agent that has more than one.
	Layouts func(map[string]any) map[string]any
}

// Shape is how one transport is marked. A remote transport without a URL key is not supported.
type Shape struct{ Type, URL string }

// Forwarder makes an agent pass variables of its own environment on to a server.
type Forwarder interface {
	// Forward moves the references that the agent can express by name out of entry, which is a copy,
	// and writes them and entry.PassEnv to fields.
	Forward(entry *registry.Entry, fields *splice.Object)
	// Recall is the reverse.
	Recall(source *reader, entry *registry.Entry)
}

// Rendered is an entry in an agent's dialect.
type Rendered struct {
	// Fields are ours: they are kept up to date, and a change to them is an edit by hand.
	Fields splice.Object
	// Defaults are written only where the entry lacks them.
	Defaults splice.Object
	// Clears lists keys that must not stand beside Fields.
	Clears []string
	// Launcher is set if the entry runs toolctl. Why then gives the reason, unless the mode asked for it.
	Launcher bool
	Why      string
}

func (d *MCPDialect) command() string { return cmp.Or(d.Command, "command") }
func (d *MCPDialect) args() string    { return cmp.Or(d.Args, "args") }
func (d *MCPDialect) env() string     { return cmp.Or(d.Env, "env") }
func (d *MCPDialect) headers() string { return cmp.Or(d.Headers, "headers") }
func (d *MCPDialect) typeKey() string { return cmp.Or(d.TypeKey, "type") }

// Render implements Dialect.
func (d *MCPDialect) Render(entry *registry.Entry, mode Mode, launcher Launcher) (*Rendered, error) {
	if !entry.IsEnabled() && d.Off.Key == "" {
		return nil, nil
	}
	why := ""
	if mode == ModeAuto || mode == modeAlone {
		rendered, err := d.native(entry, mode, launcher)
		if err == nil {
			return rendered, nil
		}
		why = err.Error()
	}
	rendered, err := d.spell(launcher.entryFor(entry))
	if err != nil {
		return nil, fmt.Errorf("cannot write the launcher for %q: %w; install toolctl and keep its files at plain paths", entry.Name, err)
	}
	d.outwait(entry, &rendered.Fields)
	rendered.Launcher, rendered.Why = true, why
	return rendered, nil
}

// native writes the entry for the agent to run by itself. Its error is the reason why that would not be exact.
func (d *MCPDialect) native(entry *registry.Entry, mode Mode, launcher Launcher) (*Rendered, error) {
	if err := needsLauncher(entry, mode, launcher); err != nil {
		return nil, err
	}
	rendered, err := d.spell(entry)
	if err != nil {
		return nil, err
	}
	if d.Expands.DoublesBackslash && strings.Contains(fmt.Sprint(rendered.Fields), `\`) {
		return nil, errors.New("the agent's versions differ on what a backslash means")
	}
	if err := d.timeouts(entry, &rendered.Fields); err != nil {
		return nil, err
	}
	return rendered, d.filters(entry, &rendered.Fields)
}

// needsLauncher gives the reasons that hold for every agent.
func needsLauncher(entry *registry.Entry, mode Mode, launcher Launcher) error {
	isRelative := func(path string) bool {
		return mode == ModeAuto && !filepath.IsAbs(path) && !strings.HasPrefix(path, "${")
	}
	switch {
	case entry.Own:
		return errors.New("the agent has no language servers of its own")
	case len(entry.References(registry.SecretRef)) > 0:
		return errors.New("it needs a secret")
	case len(LiteralCredentials(entry)) > 0:
		return errors.New("its definition holds a credential")
	case launcher.isPortable && !entry.IsShared() && looksRandom(entry):
		return errors.New("it has text that looks like a credential, and this file gets committed")
	case entry.OAuth != nil:
		return errors.New("toolctl holds its login")
	case entry.Approval == registry.ApprovalAsk:
		return errors.New("toolctl asks before its tools run")
	case entry.Cwd != "" && isRelative(entry.Cwd), strings.ContainsAny(entry.Command, `/\`) && isRelative(entry.Command):
		return errors.New("it has a relative path")
	case entry.Command != "" && launcher.IsShim != nil && launcher.IsShim(entry.Command):
		return errors.New("its command is a Windows batch file")
	}
	return nil
}

func looksRandom(entry *registry.Entry) bool {
	return slices.ContainsFunc(secrets.Doubts(entry), func(doubt Problem) bool {
		return doubt.Cause == secrets.LooksRandom || doubt.Cause == secrets.InFallback
	})
}

// LiteralCredentials gives the credentials that the definition spells out, by the names that they would be stored under.
func LiteralCredentials(entry *registry.Entry) map[string]string {
	return secrets.Extract(entry.Clone(), func(string, string) bool { return false })
}

// spell writes how the server is reached, and whether it is on.
func (d *MCPDialect) spell(entry *registry.Entry) (*Rendered, error) {
	entry = entry.Clone()
	var forwarded splice.Object
	if d.Variables != nil {
		d.Variables.Forward(entry, &forwarded)
	}
	if err := d.Expands.translate(entry); err != nil {
		return nil, err
	}
	spell := d.remote
	if entry.Driver() == registry.TransportStdio {
		spell = d.local
	}
	rendered, err := spell(entry)
	if err != nil {
		return nil, err
	}
	if d.NameKey != "" {
		rendered.Fields = slices.Insert(rendered.Fields, 0, splice.Member{Key: d.NameKey, Value: entry.Name})
	}
	rendered.Fields = append(rendered.Fields, forwarded...)
	rendered.Defaults = slices.Concat(rendered.Defaults, d.Defaults)
	if !entry.IsEnabled() {
		rendered.Fields = append(rendered.Fields, d.Off)
	}
	return rendered, nil
}

func (d *MCPDialect) local(entry *registry.Entry) (*Rendered, error) {
	if entry.Cwd != "" && d.Cwd == "" {
		return nil, errors.New("the agent has no cwd")
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		if d.DropsEnv != nil && d.DropsEnv(name) {
			return nil, fmt.Errorf("the agent would drop the variable %s", name)
		}
	}
	var fields splice.Object
	put(&fields, d.typeKey(), d.Stdio.Type)
	if d.Argv {
		put(&fields, d.command(), append([]string{entry.Command}, entry.Args...))
	} else {
		put(&fields, d.command(), entry.Command)
		put(&fields, d.args(), entry.Args)
	}
	put(&fields, d.env(), entry.Env)
	put(&fields, d.Cwd, entry.Cwd)
	clears := slices.Concat([]string{"url", d.HTTP.URL, d.SSE.URL, d.headers(), d.Bearer, d.HeadersHelper}, loginKeys, d.RemoteOnly)
	return &Rendered{Fields: fields, Defaults: d.StdioDefaults, Clears: clears}, nil
}

func (d *MCPDialect) remote(entry *registry.Entry) (*Rendered, error) {
	shape := map[string]Shape{registry.TransportHTTP: d.HTTP, registry.TransportSSE: d.SSE}[entry.Driver()]
	if shape.URL == "" {
		return nil, fmt.Errorf("the agent has no %s transport", entry.Driver())
	}
	var fields splice.Object
	put(&fields, d.typeKey(), shape.Type)
	put(&fields, shape.URL, entry.URL)
	put(&fields, d.headers(), entry.Headers)
	clears := slices.Concat([]string{d.HTTP.URL, d.SSE.URL, d.command(), d.args(), d.env(), d.Cwd}, d.StdioOnly)
	return &Rendered{Fields: fields, Defaults: d.RemoteDefaults, Clears: clears}, nil
}

func (d *MCPDialect) filters(entry *registry.Entry, fields *splice.Object) error {
	switch {
	case entry.AllowTools != nil && d.Allow == "", len(entry.DenyTools) > 0 && d.Deny == "":
		return errors.New("the agent has no such tool filter")
	case slices.ContainsFunc(entry.AllowTools, isToolPattern), slices.ContainsFunc(entry.DenyTools, isToolPattern):
		return errors.New("the agent's tool filter takes no patterns")
	case entry.AllowTools != nil && len(entry.AllowTools) == 0:
		return errors.New("some agents read an empty allow list as all tools")
	}
	put(fields, d.Allow, entry.AllowTools)
	put(fields, d.Deny, entry.DenyTools)
	return nil
}

// put appends a member unless it is empty.
func put(object *splice.Object, key string, value any) {
	if isEmpty(value) {
		return
	}
	if outer, inner, nested := strings.Cut(key, "/"); nested {
		key, value = outer, splice.Object{{Key: inner, Value: value}}
	}
	*object = append(*object, splice.Member{Key: key, Value: value})
}
