package app

import (
	"encoding/json"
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
	keepBoth bool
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
	name := found.Name
	if registry.CheckName(name) != nil {
		name = registry.SafeName(name)
	}
	problem := found.Problem
	if problem == nil {
		found.Entry.Name = name
		problem = found.Entry.Validate()
	}
	if problem != nil {
		report.Result, report.Why = Skipped, problem.Error()
		return nil
	}
	key := identity(found.Entry, nil)
	equal := in.byIdentity[key]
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
	switch taken := in.editor.Entry(name) != nil; {
	case taken && name == found.Name && !in.hasSibling(found, name) && !in.keepBoth:
		report.Result, report.Why = Differs, "the registry has another server of this name; import both with --keep-both"
		return nil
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
	if found.Target.Agent == nil {
		referToPlaceholders(entry)
	}
	if _, err := in.protect(entry); err != nil {
		return err
	}
	return in.editor.Put(entry)
}

// twinOf picks the registry's entry that found is a copy of, preferring the one of its own name.
func (in *importer) twinOf(found *exporters.Found, name string, equal []string) string {
	if slices.Contains(equal, name) && !in.hasSibling(found, name) {
		return name
	}
	if i := slices.IndexFunc(equal, func(twin string) bool { return !in.hasSibling(found, twin) }); i >= 0 {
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
