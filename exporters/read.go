package exporters

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// Reading is an agent's entry in the registry's terms. Entry has no name yet, and may hold literal credentials.
type Reading struct {
	Entry *registry.Entry
	// launch lists the agent's keys that say how the server is reached.
	launch []string
	// settings maps the registry's keys for timeouts, filters and the off switch to the agent's.
	settings map[string]string
}

// byPath is the Bare transport of an agent that tries both: a URL that ends in /sse is taken for SSE.
const byPath = "by path"

// errNotAServer marks what stands among the servers but is a feature of the agent's own.
var errNotAServer = errors.New("not a server")

// reader takes the fields of an agent's entry, and remembers which it took and the first that was malformed.
type reader struct {
	value map[string]any
	taken []string
	err   error
}

func (r *reader) take(key string) any {
	value := lookup(r.value, key)
	if value != nil {
		r.taken = append(r.taken, key)
	}
	return value
}

func (r *reader) scalar(key string, value any) string {
	switch value.(type) {
	case nil:
		return ""
	case map[string]any, []any:
		r.err = cmp.Or(r.err, fmt.Errorf("its %s is not text", key))
	}
	return fmt.Sprint(value)
}

func (r *reader) text(key string) string { return r.scalar(key, r.take(key)) }

func (r *reader) list(key string) []string {
	value := r.take(key)
	items, ok := value.([]any)
	if !ok && value != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("its %s is not a list", key))
	}
	var list []string
	for _, item := range items {
		list = append(list, r.scalar(key, item))
	}
	return list
}

func (r *reader) table(key string) map[string]string {
	value := r.take(key)
	members, ok := value.(map[string]any)
	if !ok && value != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("its %s is not a table", key))
	}
	table := map[string]string{}
	for name, member := range members {
		if member != nil {
			table[name] = r.scalar(key, member)
		}
	}
	return table
}

// Flatten implements Dialect.
func (d *MCPDialect) Flatten(value map[string]any) map[string]any {
	if d.Layouts == nil || value == nil {
		return value
	}
	return d.Layouts(value)
}

// Read implements Dialect.
func (d *MCPDialect) Read(value map[string]any, host Host) (*Reading, error) {
	for _, key := range d.Private {
		if len(texts(value[key])) > 0 {
			return nil, fmt.Errorf("it needs %s, which only this agent understands", key)
		}
	}
	source := &reader{value: value}
	entry := &registry.Entry{Kind: registry.MCP}
	kind := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(source.text(d.typeKey())))
	urlKeys := []string{"httpUrl", d.HTTP.URL, d.SSE.URL, "url", "serverUrl"}
	switch i := slices.IndexFunc(urlKeys, func(key string) bool { return value[key] != nil }); {
	case i >= 0 && (value[d.command()] == nil || kind != "stdio" && kind != "local"):
		entry.URL, entry.Headers = source.text(urlKeys[i]), source.table(d.headers())
		if d.transportOf(kind, urlKeys[i], entry.URL) == registry.TransportSSE {
			entry.Transport = registry.TransportSSE
		}
	case value[d.command()] != nil:
		d.readCommand(source, entry)
	default:
		return nil, errNotAServer
	}
	entry.Rewrite(func(field registry.Field, value string) string {
		text, err := d.Expands.read(field.Key, value, host)
		source.err = cmp.Or(source.err, err)
		return text
	})
	if d.Variables != nil {
		d.Variables.Recall(source, entry)
	}
	reading := &Reading{Entry: entry, launch: slices.Clone(source.taken)}
	reading.settings = d.readSettings(source, entry)
	return reading, source.err
}

func (d *MCPDialect) readCommand(source *reader, entry *registry.Entry) {
	var argv []string
	if _, isList := source.value[d.command()].([]any); isList {
		argv = source.list(d.command())
	} else {
		argv = append([]string{source.text(d.command())}, source.list(d.args())...)
	}
	// Windows users wrap batch files for their agents. The launcher needs no wrapper, on any system.
	if len(argv) > 2 && isCmd(argv[0]) && strings.EqualFold(argv[1], "/c") &&
		!strings.Contains(argv[2], " ") && !strings.ContainsAny(strings.Join(argv, ""), "&|<>%") {
		argv = argv[2:]
	}
	if len(argv) > 0 {
		entry.Command, entry.Args = argv[0], append([]string(nil), argv[1:]...)
	}
	entry.Env = source.table(d.env())
	if d.Cwd != "" {
		entry.Cwd = source.text(d.Cwd)
	}
}

func (d *MCPDialect) transportOf(kind, urlKey, address string) string {
	switch {
	case urlKey == "httpUrl":
		return registry.TransportHTTP
	case d.HTTP.URL != "" && d.SSE.URL == urlKey && d.HTTP.URL != urlKey, kind == "sse":
		return registry.TransportSSE
	case kind == "http" || kind == "streamablehttp":
		return registry.TransportHTTP
	case d.Bare == byPath || kind == "remote":
		if parsed, err := url.Parse(address); err == nil && strings.HasSuffix(strings.TrimSuffix(parsed.Path, "/"), "/sse") {
			return registry.TransportSSE
		}
		return registry.TransportHTTP
	}
	return cmp.Or(d.Bare, registry.TransportHTTP)
}

func (d *MCPDialect) readSettings(source *reader, entry *registry.Entry) map[string]string {
	entry.StartupTimeout, entry.CallTimeout = d.StartupTimeout.read(source), d.CallTimeout.read(source)
	if allowed := source.list(d.Allow); !slices.Contains(allowed, "*") {
		entry.AllowTools = allowed
	}
	if none, isList := source.value[d.Allow].([]any); isList && len(none) == 0 && !d.EmptyAllowsAll {
		entry.AllowTools = []string{}
	}
	entry.DenyTools = source.list(d.Deny)
	off := cmp.Or(d.Off, d.LikelyOff)
	if off.Key != "" && splice.Equal(source.value[off.Key], off.Value) {
		entry.Enabled = new(false)
	}
	return map[string]string{
		"startup_timeout": d.StartupTimeout.Key, "call_timeout": d.CallTimeout.Key,
		"allow_tools": d.Allow, "deny_tools": d.Deny, "enabled": off.Key,
	}
}
