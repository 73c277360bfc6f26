package exporters

import (
	"cmp"
	"maps"
	"slices"

	"toolctl/internal/cmdline"
	"toolctl/internal/splice"
)

// helixLanguages is a server's place in the lists of the [[language]] tables.
type helixLanguages struct{}

const helixList = "language-servers"

func helixTables(file *agentFile) (tables []map[string]any) {
	value, _, _ := file.text.Get(splice.Path{"language"})
	items, _ := value.([]any)
	for _, item := range items {
		if table, ok := item.(map[string]any); ok && len(texts(table["name"])) == 1 {
			tables = append(tables, table)
		}
	}
	return tables
}

// namesServer matches an item of a language's list, which is a name or a table with one.
func namesServer(name string) func(any) bool {
	return func(item any) bool {
		table, _ := item.(map[string]any)
		text, _ := item.(string)
		return text == name || table["name"] == name
	}
}

func (helixLanguages) read(file *agentFile, name string) any {
	var languages []string
	for _, table := range helixTables(file) {
		if list, _ := table[helixList].([]any); slices.ContainsFunc(list, namesServer(name)) {
			languages = append(languages, texts(table["name"])...)
		}
	}
	if languages == nil {
		return nil
	}
	return splice.Plain(slices.Compact(slices.Sorted(slices.Values(languages))))
}

func (helixLanguages) write(file *agentFile, name string, value any) error {
	entry, _, _ := file.text.Get(file.at(name))
	server := helixServerOf(name, entry)
	wanted := texts(value)
	for _, table := range helixTables(file) {
		language := texts(table["name"])[0]
		if err := server.editList(file, table, slices.Contains(wanted, language)); err != nil {
			return err
		}
		wanted = slices.DeleteFunc(wanted, func(other string) bool { return other == language })
	}
	for _, language := range wanted {
		table := helixTable(language, server.join(newHelixList(language)))
		at, value := splice.Path{"language", language}, any(table)
		if _, found, _ := file.text.Get(at[:1]); !found {
			at, value = at[:1], []any{table}
		}
		if err := file.text.Set(at, value); err != nil {
			return err
		}
	}
	return nil
}

func (helixLanguages) print(_ Target, entries splice.Object) (splice.Object, []Text) {
	lists := map[string]seededList{}
	for _, entry := range entries {
		fields := plain(entry.Value.(splice.Object))
		for _, language := range texts(fields[annexKey]) {
			if _, isStarted := lists[language]; !isStarted {
				lists[language] = newHelixList(language)
			}
			lists[language] = helixServerOf(entry.Key, fields).join(lists[language])
		}
	}
	var tables []any
	for _, language := range slices.Sorted(maps.Keys(lists)) {
		tables = append(tables, helixTable(language, lists[language]))
	}
	var members splice.Object
	put(&members, "language", tables)
	return members, nil
}

func helixTable(language string, list seededList) splice.Object {
	return splice.Object{{Key: "name", Value: language}, {Key: helixList, Value: list.names()}}
}

// seededList is a language's list that we started: our servers, and after them Helix's defaults.
// Ours come first because Helix asks only the first server that has a feature.
type seededList struct{ ours, defaults []string }

func newHelixList(language string) seededList { return seededList{defaults: helixDefaults[language]} }

func (l seededList) names() []string { return slices.Concat(l.ours, l.defaults) }

// seededListIn reads a language's list, unless it is the user's. A table with no list has a new one.
func seededListIn(file *agentFile, table map[string]any) (list seededList, isSeeded bool) {
	language := texts(table["name"])[0]
	items, hasList := table[helixList].([]any)
	if !hasList {
		return newHelixList(language), true
	}
	for _, item := range items {
		name, _ := item.(string)
		record := file.ledger.get(file.Path, name)
		switch {
		case record.InFile() && !record.isImported() && len(list.defaults) == 0:
			list.ours = append(list.ours, name)
		case slices.Contains(helixDefaults[language], name):
			list.defaults = append(list.defaults, name)
		default:
			return list, false
		}
	}
	return list, len(list.ours) > 0
}

// helixServer is one of our entries.
type helixServer struct{ name, program string }

func helixServerOf(name string, entry any) helixServer {
	fields, _ := entry.(map[string]any)
	command, _ := fields["command"].(string)
	return helixServer{name, cmdline.Program(command)}
}

// join adds the server. It takes the place of a default that is the same program, which would else run twice.
func (s helixServer) join(list seededList) seededList {
	isSame := func(name string) bool { return name == s.name || cmp.Or(helixPrograms[name], name) == s.program }
	return seededList{append(slices.Clip(list.ours), s.name), slices.DeleteFunc(slices.Clone(list.defaults), isSame)}
}

// editList puts the server into the list of one [[language]] table, or takes it out.
func (s helixServer) editList(file *agentFile, table map[string]any, isWanted bool) error {
	at := splice.Path{"language", texts(table["name"])[0], helixList}
	items, _ := table[helixList].([]any)
	rest := slices.DeleteFunc(slices.Clone(items), namesServer(s.name))
	isListed := len(rest) < len(items)
	seeded, isSeeded := seededListIn(file, table)
	if isSeeded {
		isListed = slices.Contains(seeded.ours, s.name)
	}
	switch {
	case isWanted == isListed:
		return nil
	case isWanted && isSeeded:
		return file.text.Set(at, s.join(seeded).names())
	case isWanted:
		return file.text.Set(at, append(items, s.name))
	case isSeeded && len(seeded.ours) > 1, !isSeeded && len(rest) > 0:
		return file.text.Set(at, rest)
	case len(table) > 2:
		return file.text.Delete(at)
	}
	return file.text.Delete(at[:2])
}
