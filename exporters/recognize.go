package exporters

import (
	"bytes"
	"os"
	"slices"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// The ledger can be lost, or be restored from an older backup. Entries are then known by what they say.

// recognize records the target's entries that an export of the definitions would otherwise write a second time:
// the gateway, and those that kept another key through an import.
func (x *Exporter) recognize(target Target, definitions []*registry.Entry) error {
	if err := x.followTeamsMode(target, definitions); err != nil {
		return err
	}
	for _, found := range x.unrecorded(target) {
		var err error
		switch name, isLauncher := x.launchedBy(found); {
		case isLauncher && (name != found.Name || name == registry.GatewayName):
			err = x.recognizeAs(found, name, nil)
		case !isLauncher && target.Workspace != "":
			err = x.recognizeShared(found, definitions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recognizeAll records all of the target's entries that run this toolctl, so that they can be taken out.
// It names the native ones that equal an export, or with Force records them too.
func (x *Exporter) recognizeAll(target Target, definition func(name string) *registry.Entry) error {
	for _, found := range x.unrecorded(target) {
		var err error
		name, isLauncher := x.launchedBy(found)
		switch fields := x.exportedFields(found, definition(found.Name)); {
		case isLauncher:
			err = x.recognizeAs(found, name, fields)
		case fields != nil && x.Force:
			err = x.recognizeAs(found, found.Name, fields)
		case fields != nil:
			x.note("%s: %q stays, since toolctl has no record of writing it; --force takes it out too", found.Target.Path, found.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RecognizeEverywhere finds, in the files of every agent, the entries of servers that are about to change.
// former has their definitions as they were. A native entry that only equals an export may be the user's own,
// so it is named and left, unless takeEqual is set.
func (x *Exporter) RecognizeEverywhere(former map[string]*registry.Entry, takeEqual bool) error {
	var seen []Target
	for _, agent := range x.Agents {
		for _, target := range slices.Concat(Targets(agent, x.Host, ""), Targets(agent, x.Host, x.Workspace)) {
			if slices.ContainsFunc(seen, target.SameFile) || !mentionsAny(target, former) {
				continue
			}
			seen = append(seen, target)
			if err := x.recognizeChanged(target, former, takeEqual); err != nil {
				return err
			}
		}
	}
	return nil
}

// mentionsAny spares most files their parsing.
func mentionsAny(target Target, entries map[string]*registry.Entry) bool {
	const mostSearches = 16
	return slices.ContainsFunc(target.withSiblings(), func(in Target) bool {
		info, err := os.Stat(in.Path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > splice.MaxSize {
			return false
		}
		if len(entries) > mostSearches {
			return true
		}
		data, _ := os.ReadFile(in.Path) // a file that cannot be read starts nothing
		for name := range entries {
			if bytes.Contains(data, []byte(name)) {
				return true
			}
		}
		return false
	})
}

func (x *Exporter) recognizeChanged(target Target, former map[string]*registry.Entry, takeEqual bool) error {
	all, unreadable := x.Scan(target)
	if len(unreadable) > 0 && !x.manages(target) {
		x.note("%s may still have the server as it was: %v", target.Agent.Name, unreadable[0])
	}
	for _, found := range all {
		name, isLauncher := x.launchedBy(found)
		switch {
		case found.Record != nil:
			name = found.Record.Name
		case !isLauncher:
			name = found.Name
		}
		old := former[name]
		if old == nil || old.Kind != target.Kind || old.IsShared() != (target.Workspace != "") && !isLauncher && found.Record == nil {
			continue
		}
		if err := x.recognizeOne(found, old, isLauncher, takeEqual); err != nil {
			return err
		}
	}
	return nil
}

func (x *Exporter) recognizeOne(found *Found, old *registry.Entry, isLauncher, takeEqual bool) error {
	record := x.Ledger.get(found.Target.Path, old.Name)
	isKnown := found.Record != nil && digest(found.value, found.Record.Fields) == found.Record.Digest
	if isKnown || record.isTheirs() || found.Ours && found.Project != "" {
		return nil
	}
	fields := x.exportedFields(found, old)
	switch {
	case found.Record != nil && fields == nil: // it was edited by hand, which the change itself reports
	case isLauncher, fields != nil && found.Project == "" && (takeEqual || record != nil || old.IsShared()):
		return x.recognizeAs(found, old.Name, fields)
	case !found.RunsToolctl():
		x.note("%s still starts %q from %s, where toolctl has no record of writing it; change or delete it there",
			found.Target.Agent.Name, found.Name, found.Target.Path)
	}
	return nil
}

// unrecorded lists the target's entries that have no record.
func (x *Exporter) unrecorded(target Target) (found []*Found) {
	for _, in := range target.withSiblings() {
		if !exists(in.Path) {
			continue
		}
		file, err := x.open(in)
		if err != nil { // whatever changes the file reports that
			continue
		}
		names, _ := file.Keys(in.Container)
		for _, name := range names {
			if x.Ledger.get(in.Path, name) != nil || x.keptKeyOwner(file, name) != "" {
				continue
			}
			value, _, _ := file.Get(in.at(name))
			table, _ := value.(map[string]any)
			found = append(found, &Found{Target: in, Name: name, at: in.at(name), value: in.Dialect.Flatten(table)})
		}
	}
	return found
}

// launchedBy names the server that an entry has this toolctl run. One with another --home is another toolctl's.
func (x *Exporter) launchedBy(found *Found) (name string, isOurs bool) {
	argv := argvOf(found.value)
	location := flagValue(x.Launcher.Flags, "--home")
	if !found.RunsToolctl() || found.Project != "" ||
		found.Target.Workspace == "" && flagValue(argv, "--home") != location {
		return "", false
	}
	if len(argv) > 2 && argv[1] == "run" {
		return argv[2], registry.CheckName(argv[2]) == nil
	}
	return found.Name, launches(found.value, found.Name)
}

func flagValue(argv []string, flag string) string {
	if i := slices.Index(argv, flag); i >= 0 && i+1 < len(argv) {
		return argv[i+1]
	}
	return ""
}

// recognizeShared finds the workspace's server that a teammate imported from this entry, which kept its key.
func (x *Exporter) recognizeShared(found *Found, definitions []*registry.Entry) error {
	isNamed := func(entry *registry.Entry) bool { return entry.Name == found.Name && entry.Kind == found.Target.Kind }
	file, err := x.open(found.Target)
	if err != nil || slices.ContainsFunc(definitions, isNamed) {
		return err
	}
	for _, entry := range definitions {
		if _, isPresent, _ := file.Get(found.Target.at(entry.Name)); isPresent || !entry.IsShared() {
			continue
		}
		if fields := x.exportedFields(found, entry); fields != nil {
			return x.recognizeAs(found, entry.Name, fields)
		}
	}
	return nil
}

// exportedFields lists the found entry's fields that an export of the definition writes. It is nil unless such
// an export gives this entry, or if the definition is nil.
func (x *Exporter) exportedFields(found *Found, definition *registry.Entry) []string {
	if definition == nil || definition.Kind != found.Target.Kind {
		return nil
	}
	keys := found.Target.dialect().keys()
	for _, mode := range []Mode{ModeAuto, ModeLauncher} {
		want, err := x.render(found.Target, definition, mode, []string{found.Target.Agent.ID})
		if want == nil || err != nil {
			continue
		}
		for _, form := range want.forms() {
			value := plain(form.Fields)
			fields := fieldsOf(value)
			isEqual := digest(value, fields) == digest(found.value, fields)
			if isEqual && len(keys.edits(without(found.value, fields))) == 0 {
				return fields
			}
		}
	}
	return nil
}

// recognizeAs makes the found entry ours, as the export of the named server. Without fields, its command line is.
func (x *Exporter) recognizeAs(found *Found, name string, fields []string) error {
	target := found.Target
	old := x.Ledger.get(target.Path, name)
	if old.InFile() && found.Record == nil { // the user made a copy of it
		return nil
	}
	record := newRecord(target, name, ModeAuto)
	record.Agents = []string{target.Agent.ID}
	if old != nil {
		*record = *old
	}
	argv := argvOf(found.value)
	switch {
	case name == registry.GatewayName && slices.Contains(argv, "--search"):
		record.Mode, record.Toolset = ModeSearch, flagValue(argv, "--toolset")
	case name == registry.GatewayName:
		record.Mode, record.Toolset = ModeGateway, flagValue(argv, "--toolset")
	case found.RunsToolctl() && old == nil:
		record.Mode = ModeLauncher
	}
	if old == nil {
		record.Shared = target.Workspace != "" && (!found.RunsToolctl() || slices.Contains(argv, sharedFlag))
	}
	file, err := x.open(target)
	if err != nil {
		return err
	}
	record.Fields = fields
	if fields == nil {
		record.Fields = slices.DeleteFunc(fieldsOf(found.value), func(field string) bool { return !isUnder(field, argvKeys) })
	}
	record.Digest, record.Parked, record.Before = digest(found.value, record.Fields), nil, file.created
	record.setPlace(target, found.at)
	file.keptKeys = nil
	return x.Ledger.put(record)
}
