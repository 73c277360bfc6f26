package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/exporters"
	"toolctl/registry"
	"toolctl/secrets"
)

// importer merges found entries into the registry.
type importer struct {
	*change
	keepBoth, local bool
	// byIdentity lists the names of the entries that reach the same server in the same way.
	byIdentity map[string][]string
	sources    map[string][]*exporters.Found
	isNew      map[string]bool
}

// index opens the secret store only if a found credential could equal a stored one.
func (in *importer) index(found []*exporters.Found) error {
	var values map[string]string
	if slices.ContainsFunc(found, func(f *exporters.Found) bool {
		return f.Reading != nil && len(exporters.LiteralCredentials(f.Entry)) > 0
	}) {
		var err error
		if values, err = in.Secrets.Get(in.ctx, slices.Collect(maps.Keys(usersOf(in.editor.File)))...); err != nil {
			return err
		}
	}
	literals := literalParts(values)
	in.byIdentity = map[string][]string{}
	for _, entry := range in.editor.Entries() {
		for _, key := range slices.Compact([]string{identity(entry, nil), identity(entry, literals)}) {
			in.byIdentity[key] = append(in.byIdentity[key], entry.Name)
		}
	}
	return nil
}

// identity is equal for entries that start or dial the same thing with the same credentials.
func identity(entry *registry.Entry, secretValues map[string]registry.Part) string {
	entry = entry.WithSecrets(secretValues)
	maps.DeleteFunc(entry.Env, func(name, value string) bool { return value == "${env:"+name+"}" })
	headers := map[string]string{}
	for name, value := range entry.Headers {
		headers[strings.ToLower(name)] = value
	}
	key, _ := json.Marshal(registry.Entry{
		Transport: entry.Driver(), Command: entry.Command, Args: entry.Args, Env: entry.Env, Cwd: entry.Cwd, URL: entry.URL, Headers: headers,
	})
	return string(key)
}

func (in *importer) take(found *exporters.Found) error {
	report := Import{File: found.Target.Path, Was: found.Name}
	if found.Target.Agent != nil {
		report.Agent = found.Target.Agent.ID
	}
	defer func() { in.imports = append(in.imports, report) }()
	name := exporters.NameFor(found.Name)
	if found.Record != nil {
		name = found.Record.Name
	}
	problem := found.Problem
	if problem == nil && found.RunsToolctl() && in.editor.Entry(name) == nil {
		problem = errLauncherEdit
	}
	if problem == nil && found.Name == registry.GatewayName && found.Entry.URL != "" {
		problem = errors.New("it is toolctl's own gateway, which would then serve itself")
	}
	if problem == nil {
		found.Entry.Name = name
		problem = found.Entry.Validate()
	}
	if problem != nil {
		report.Result, report.Why = Skipped, problem.Error()
		return nil
	}
	if found.Record != nil && in.editor.Entry(name) != nil {
		return in.replace(found, name, &report)
	}
	key := identity(found.Entry, nil)
	equal := in.byIdentity[key]
	if found.Record != nil { // the record keeps its name
		equal = nil
	}
	if len(equal) == 0 && found.Target.Agent == nil {
		stored := found.Entry.Clone()
		referToPlaceholders(stored)
		equal = in.byIdentity[identity(stored, nil)]
	}
	if report.Name = in.twinOf(found, name, equal); report.Name != "" {
		report.Result = Merged
		in.sources[report.Name] = append(in.sources[report.Name], found)
		return nil
	}
	if found.Project != "" && !in.local {
		report.Result, report.Why = Skipped, "it is only for "+in.Short(found.Project)
		in.note("%s has servers that are for one project only; %s --local takes them, and the next export then gives them to every project, with their credentials",
			found.Target.Agent.Name, found.Target.ImportCommand())
		return nil
	}
	switch taken := in.editor.Entry(name) != nil; {
	case taken && name == found.Name && !in.hasSibling(found, name) && !in.keepBoth:
		return in.replace(found, name, &report)
	case taken && in.keepBoth && report.Agent != "":
		name = registry.SafeName(name + "-" + report.Agent)
	}
	entry := found.Entry.Clone()
	entry.Name = name
	for n := 2; in.editor.Entry(entry.Name) != nil; n++ {
		entry.Name = fmt.Sprintf("%s-%d", registry.SafeName(name), n)
	}
	report.Name, report.Result = entry.Name, Imported
	in.byIdentity[key] = append(in.byIdentity[key], entry.Name)
	in.sources[entry.Name], in.isNew[entry.Name] = []*exporters.Found{found}, true
	return in.store(found, entry)
}

func (in *importer) store(found *exporters.Found, entry *registry.Entry) error {
	if found.Project != "" {
		in.note("%q was only for %s; the next export gives it to every project, with its credentials", entry.Name, in.Short(found.Project))
	}
	if found.Target.Agent == nil {
		referToPlaceholders(entry)
	}
	if _, err := in.protect(entry); err != nil {
		return err
	}
	return in.editor.Put(entry)
}

var errLauncherEdit = errors.New("it starts toolctl, and its edit says nothing about the server; export --force restores it")

// replace puts a found entry in the place of the registry's of that name, if that is forced or changes nothing.
func (in *importer) replace(found *exporters.Found, name string, report *Import) error {
	old := in.editor.Entry(name)
	entry := found.Over(old)
	problem := errLauncherEdit
	if entry != nil {
		problem = entry.Validate()
	}
	if problem != nil {
		report.Result, report.Why = Skipped, problem.Error()
		return nil //nolint:nilerr // The other entries are still imported.
	}
	key := identity(entry, nil)
	if slices.Contains(in.byIdentity[key], name) { // it spells out what the registry refers to
		entry.Transport, entry.Args, entry.Env, entry.URL, entry.Headers = old.Transport, old.Args, old.Env, old.URL, old.Headers
	}
	switch {
	case entry.Equal(old):
		report.Result = Merged
	case in.Force && len(in.sources[name]) > 0:
		report.Result, report.Why = Differs, "another version was imported just now; name the agent whose version you want"
	case in.Force:
		report.Result = Replaced
	case found.Record != nil:
		report.Result, report.Why = Differs, "it was edited by hand; take the edit into the registry with --force"
	default:
		report.Result, report.Why = Differs, "the registry has another server of this name; import both with --keep-both, or replace that one with --force"
	}
	if report.Result == Differs {
		return nil
	}
	if found.RunsToolctl() { // the launcher's own variables are not the server's
		found.Entry = entry.Clone()
	}
	report.Name, in.sources[name] = name, append(in.sources[name], found)
	if report.Result == Merged {
		return nil
	}
	for other, names := range in.byIdentity {
		in.byIdentity[other] = slices.DeleteFunc(names, func(n string) bool { return n == name })
	}
	in.byIdentity[key], in.released = append(in.byIdentity[key], name), append(in.released, old.References(registry.SecretRef)...)
	return in.store(found, entry)
}

// twinOf picks the registry's entry that found is a copy of, preferring the one of its own name.
func (in *importer) twinOf(found *exporters.Found, name string, equal []string) string {
	// A project's copy of a server is no second one.
	isFree := func(twin string) bool { return found.Project != "" || !in.hasSibling(found, twin) }
	if slices.Contains(equal, name) && isFree(name) {
		return name
	}
	if i := slices.IndexFunc(equal, isFree); i >= 0 {
		return equal[i]
	}
	return ""
}

// hasSibling reports whether the same installation already has an entry that stands for name. Its two stay two.
func (in *importer) hasSibling(found *exporters.Found, name string) bool {
	return in.exporter.Holds(found.Target, name) || slices.ContainsFunc(in.sources[name], func(other *exporters.Found) bool {
		return other.Target.Agent == found.Target.Agent && filepath.Dir(other.Target.Path) == filepath.Dir(found.Target.Path)
	})
}

// referToPlaceholders turns a README's API_KEY = "<your key>" into a reference to a secret that is yet to be set.
func referToPlaceholders(entry *registry.Entry) {
	entry.Rewrite(func(field registry.Field, value string) string {
		scheme, rest := "", value
		if after, found := strings.CutPrefix(value, "Bearer "); found {
			scheme, rest = "Bearer ", after
		}
		isPlaceholder := strings.HasPrefix(rest, "<") && strings.HasSuffix(rest, ">") || strings.HasPrefix(strings.ToLower(rest), "your")
		if isPlaceholder && secrets.IsCredentialName(field.Name) {
			return scheme + "${secret:" + entry.Name + "-" + strings.TrimPrefix(registry.SafeName(field.Name), entry.Name+"-") + "}"
		}
		return value
	})
}

func (in *importer) finish() error {
	for _, name := range slices.Sorted(maps.Keys(in.sources)) {
		entry := in.editor.Entry(name)
		if settled := settle(entry, in.sources[name], in.isNew[name]); !settled.Equal(entry) {
			if err := in.editor.Put(settled); err != nil {
				return err
			}
			entry = settled
		}
		for _, source := range in.sources[name] {
			if err := in.exporter.Adopt(source, entry); err != nil {
				return err
			}
		}
		if err := in.noteUnsetSecrets(entry); err != nil {
			return err
		}
	}
	in.noteCopies()
	in.noteUnusedSecrets()
	return nil
}

// settle keeps in a new entry only the timeouts, filters and off switch that all its copies agree on.
// The others stay in the file of the agent that had them.
func settle(entry *registry.Entry, sources []*exporters.Found, isNew bool) *registry.Entry {
	entry = entry.Clone()
	for _, source := range sources {
		theirs := source.Entry
		passed := slices.Clone(theirs.PassEnv)
		for name, value := range theirs.Env {
			if value == "${env:"+name+"}" {
				passed = append(passed, name)
			}
		}
		for _, name := range slices.Sorted(slices.Values(passed)) {
			if _, isSet := entry.Env[name]; !isSet && !slices.Contains(entry.PassEnv, name) {
				entry.PassEnv = append(slices.Clip(entry.PassEnv), name)
			}
		}
		if !isNew {
			continue
		}
		if theirs.IsEnabled() {
			entry.Enabled = nil
		}
		if theirs.StartupTimeout != entry.StartupTimeout {
			entry.StartupTimeout = 0
		}
		if theirs.CallTimeout != entry.CallTimeout {
			entry.CallTimeout = 0
		}
		if !slices.Equal(theirs.AllowTools, entry.AllowTools) || (theirs.AllowTools == nil) != (entry.AllowTools == nil) {
			entry.AllowTools = nil
		}
		if !slices.Equal(theirs.DenyTools, entry.DenyTools) {
			entry.DenyTools = nil
		}
	}
	return entry
}

func (in *importer) noteUnsetSecrets(entry *registry.Entry) error {
	names := slices.DeleteFunc(entry.References(registry.SecretRef), func(name string) bool { return in.newSecrets[name] != "" })
	if !in.isNew[entry.Name] || len(names) == 0 {
		return nil
	}
	stored, err := in.Secrets.Get(in.ctx, names...)
	for _, name := range names {
		if _, isSet := stored[name]; !isSet {
			in.note("server %q needs a secret; run toolctl secret set %s", entry.Name, name)
		}
	}
	return err
}

// noteCopies says where the credentials that are now in the store still stand in plain text.
func (in *importer) noteCopies() {
	var values []string
	adopted := map[string]bool{}
	for _, sources := range in.sources {
		for _, source := range sources {
			for _, value := range exporters.LiteralCredentials(source.Entry) {
				values = append(values, value)
				adopted[source.Target.Path] = source.Target.Agent != nil
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(adopted)) {
		if adopted[path] {
			in.note("%s still holds a credential in plain text, until toolctl export replaces the entry", in.Short(path))
		} else if path != Stdin {
			in.note("%s still holds a credential in plain text; delete it there", path)
		}
	}
	for _, path := range in.exporter.Copies(values) {
		if _, said := adopted[path]; !said {
			in.note("%s holds a copy of an imported credential, which no export replaces; import that too, or delete it there", in.Short(path))
		}
	}
}
