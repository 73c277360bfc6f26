package exporters

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
	"toolctl/secrets"
)

// Found is one entry of an agent's file.
type Found struct {
	// Reading is nil if the entry cannot be imported, and Problem then says why.
	*Reading
	Problem error
	Target  Target
	// Name is the entry's name in that file.
	Name string
	// Ours is set for an entry that toolctl exported or adopted, or that runs toolctl.
	Ours bool
	// Record is set for an entry that toolctl exported or adopted.
	Record *Record
	// Project is the folder that an entry of the user's file is limited to, as in Claude Code's local scope.
	Project string

	at    splice.Path
	value map[string]any
}

// Scan reads every entry that the agent finds through the target. It goes on past a file that it cannot read.
func (x *Exporter) Scan(target Target) (found []*Found, unreadable []error) {
	return x.scanFiles(target, false)
}

// ScanEverywhere also reads the entries that the file holds for other projects.
func (x *Exporter) ScanEverywhere(target Target) (found []*Found, unreadable []error) {
	return x.scanFiles(target, true)
}

func (x *Exporter) scanFiles(target Target, everywhere bool) (found []*Found, unreadable []error) {
	for _, target := range target.withSiblings() {
		if !exists(target.Path) {
			continue
		}
		file, err := x.open(target)
		if err != nil {
			unreadable = append(unreadable, err)
			continue
		}
		containers := []splice.Path{target.Container}
		if target.Elsewhere != nil {
			containers = append(containers, target.Elsewhere(x.Workspace)...)
		}
		first := len(found)
		for _, container := range containers {
			entries, err := scan(file, target, container, x.Host)
			if err != nil {
				unreadable = append(unreadable, err)
			}
			found = append(found, entries...)
		}
		if everywhere && target.Projects != "" {
			folders, err := file.Keys(splice.Path{target.Projects})
			if err != nil {
				unreadable = append(unreadable, err)
			}
			for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return folder == filepath.ToSlash(x.Workspace) }) {
				entries, _ := scan(file, target, target.projectContainer(folder), x.Host) // another project's fault is none here
				found = append(found, entries...)
			}
		}
		x.claim(target, found[first:])
	}
	return found, unreadable
}

// claim marks the entries of one file that the ledger knows.
func (x *Exporter) claim(target Target, found []*Found) {
	key := func(at splice.Path) string { return strings.Join(at, "\x00") }
	records, repeats := map[string]*Record{}, map[string]Repeat{}
	for _, record := range x.Ledger.In(target.Path) {
		if record.InFile() {
			records[key(record.place(target))] = record
		}
		for _, repeat := range record.Repeats {
			repeats[key(repeat.At)] = repeat
		}
	}
	for _, entry := range found {
		repeat, isRepeat := repeats[key(entry.at)]
		entry.Record = records[key(entry.at)]
		entry.Ours = entry.Ours || entry.Record != nil || isRepeat && repeat.holds(entry.value)
	}
}

func (f Format) projectContainer(folder string) splice.Path {
	return append(splice.Path{f.Projects, folder}, f.Container...)
}

// projectOf is the folder that the entry at that path is limited to, or empty.
func (f Format) projectOf(at splice.Path) string {
	if f.Projects == "" || len(at) < 2 || at[0] != f.Projects {
		return ""
	}
	return filepath.FromSlash(at[1])
}

// readable is what scanning needs of a file in a plan, or of a pasted snippet.
type readable interface {
	Get(splice.Path) (any, bool, error)
	Keys(splice.Path) ([]string, error)
}

func scan(text readable, target Target, container splice.Path, host Host) ([]*Found, error) {
	names, err := text.Keys(container)
	if err != nil {
		return nil, err
	}
	if len(names) > MaxEntries {
		return nil, fmt.Errorf("%s: %w", target.Path, errTooManyServers)
	}
	var entries []*Found
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		found := &Found{Target: target, Name: name, at: append(slices.Clip(container), name)}
		value, _, err := text.Get(found.at)
		table, _ := value.(map[string]any)
		if found.value, found.Problem = target.Dialect.Flatten(table), err; err == nil {
			found.Reading, found.Problem = target.Dialect.Read(found.value, host)
		}
		if errors.Is(found.Problem, errNotAServer) {
			continue
		}
		if found.Problem != nil {
			found.Reading = nil
		}
		found.Ours, found.Project = found.RunsToolctl(), target.projectOf(found.at)
		entries = append(entries, found)
	}
	return entries, nil
}

// Adopt makes a found entry ours as it stands, so that the next export replaces it with entry.
// A setting in which the two differ stays the agent's own.
func (x *Exporter) Adopt(found *Found, entry *registry.Entry) error {
	target := found.Target
	if target.Agent == nil || entry.IsShared() && target.Workspace == "" {
		return nil
	}
	if held := x.Ledger.get(target.Path, entry.Name); held.InFile() && found.Record == nil {
		if found.Project == "" {
			return nil
		}
		record := *held
		record.Imported, record.Repeats = true, append(slices.Clip(held.Repeats), repeatOf(found.at, found.value))
		return x.Ledger.put(&record)
	}
	record := newRecord(target, entry.Name, ModeAuto)
	record.Agents, record.Imported = []string{target.Agent.ID}, true
	if found.Record != nil {
		*record = *found.Record
		record.Imported = record.isImported()
	}
	known := target.Dialect.keys()
	keys := slices.Concat(found.launch, known.route, known.tables, record.Fields)
	theirs, ours := plain(found.Entry.Table()), plain(entry.Table())
	for setting, key := range found.settings {
		if theirs[setting] != nil && splice.Equal(theirs[setting], ours[setting]) {
			keys = append(keys, key)
		}
	}
	record.Fields = slices.DeleteFunc(fieldsOf(found.value), func(field string) bool { return !isUnder(field, keys) })
	record.Shared, record.Digest = entry.IsShared(), digest(found.value, record.Fields)
	if !slices.Equal(found.at, target.at(entry.Name)) {
		record.At = found.at
	}
	return x.Ledger.put(record)
}

// ScanText reads the servers in text of any agent's format, or in the snippet that a server's README gives.
func ScanText(name string, data []byte, host Host) ([]*Found, error) {
	document, err := parseSnippet(name, string(data))
	if err != nil {
		return nil, err
	}
	snippet := &MCPDialect{
		HTTP: typedHTTP, SSE: typedSSE, Bare: byPath, Cwd: "cwd", Off: disabledTrue, Layouts: clineLayouts,
		Expands: Expansion{Reads: snippetNames}, Private: []string{"envFile", "headersHelper"},
	}
	formats := []Format{{Container: splice.Path{"mcpServers"}, Dialect: snippet}, {Container: splice.Path{"mcp", "servers"}, Dialect: snippet}}
	if servers, _, _ := document.Get(formats[0].Container); isList(servers) {
		formats[0] = continueDev().MCP.Format
	}
	for _, agent := range Builtin() {
		if agent.MCP != nil {
			formats = append(formats, agent.MCP.Format)
		}
	}
	for _, format := range append(formats, Format{Dialect: snippet}) {
		found, err := scan(document, Target{Format: format, Path: name}, format.Container, host)
		if len(found) > 0 || errors.Is(err, errTooManyServers) {
			return found, err
		}
	}
	return nil, fmt.Errorf(`%s holds no servers; give text such as {"mcpServers": {"NAME": {"command": "..."}}}`, name)
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

// parseSnippet takes text as it is copied from a page: in a code fence, or without its outer braces.
func parseSnippet(name, text string) (*splice.Document, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if before, fenced, found := strings.Cut(text, "```"); found && strings.TrimSpace(before) == "" {
		_, fenced, _ = strings.Cut(fenced, "\n")
		fenced, _, _ = strings.Cut(fenced, "```")
		text = before + "\n" + fenced // the fence's line still counts
	}
	syntax := splice.YAML
	switch start := firstStatement(text); {
	case strings.HasPrefix(start, `"`):
		syntax, text = splice.JSONC, "{"+text+"\n}"
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "/"):
		syntax = splice.JSONC
	case strings.HasPrefix(start, "["), strings.Contains(strings.Split(start, ":")[0], "="):
		syntax = splice.TOML
	}
	document, err := splice.Parse(syntax, []byte(text))
	if located, ok := errors.AsType[*splice.Error](err); ok {
		if located.Line == 0 {
			return nil, fmt.Errorf("%s: %w; check that it is the right file", name, err)
		}
		return nil, fmt.Errorf("%s:%d:%d: %s; correct it and import again", name, located.Line, located.Column, located.Cause)
	}
	return document, err
}

func firstStatement(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// Holds reports whether the target's file has an entry of ours for that name.
func (x *Exporter) Holds(target Target, name string) bool {
	return x.Ledger.get(target.Path, name).InFile()
}

// Copies lists the agents' files, and the backups beside them, that hold one of the values.
func (x *Exporter) Copies(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	paths := matching(x.Host.override("CLAUDE_CONFIG_DIR", x.Host.home(".claude")), "backups/*")
	for _, agent := range x.Agents {
		for _, path := range slices.Concat(agent.MCP.candidates(x.Host, ""), agent.MCP.candidates(x.Host, x.Workspace)) {
			paths = append(paths, matching(filepath.Dir(path), filepath.Base(path)+"*")...)
		}
	}
	var known secrets.Redactor
	known.Add(values...)
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > splice.MaxSize {
			return true
		}
		data, _ := os.ReadFile(path)
		return !known.Knows(string(data))
	})
}

// Names lists a few of the entries' names, and counts the rest.
func Names(found []*Found) string {
	names := make([]string, len(found))
	for i, entry := range found {
		names[i] = entry.Name
	}
	return someOf(names)
}
