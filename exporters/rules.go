package exporters

import (
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
)

// Agents also limit a server from outside its entry, by its name: in a list of disabled servers, or in rules for tools.

// rulePlace is a list or a table of such names in a JSON file.
type rulePlace struct {
	path string
	at   splice.Path
	// isSwitch means that it switches whole servers off.
	isSwitch bool
}

func (p rulePlace) String() string { return strings.Join(p.at, ".") + " in " + p.path }

func switches(path string, at ...string) rulePlace  { return rulePlace{path, at, true} }
func toolRules(path string, at ...string) rulePlace { return rulePlace{path, at, false} }

// rulesOn lists the places that limit the server.
func (in *inspection) rulesOn(name string) (found []rulePlace) {
	if in.home.Rules == nil {
		return nil
	}
	if in.rules == nil {
		in.rules = in.readRules()
	}
	for _, rule := range in.rules {
		if slices.ContainsFunc(rule.words, func(word string) bool { return rule.names(word, name) }) {
			found = append(found, rule.rulePlace)
		}
	}
	return found
}

// rule is a place with the words in it.
type rule struct {
	rulePlace
	words []string
}

func (in *inspection) readRules() []rule {
	rules := []rule{}
	for _, place := range in.home.Rules(in) {
		if place.path != in.Path && !exists(place.path) {
			continue
		}
		if words := limitingWords(in.peek(place.path, splice.JSONC, place.at...)); len(words) > 0 {
			rules = append(rules, rule{place, words})
		}
	}
	return rules
}

// limitingWords lists the items of a list, or the keys of a table whose values do not simply allow.
func limitingWords(value any) []string {
	table, isTable := value.(map[string]any)
	if !isTable {
		return texts(value)
	}
	var words []string
	for key, setting := range table {
		inner, _ := setting.(map[string]any)
		if setting != true && setting != "allow" && inner["enabled"] != true {
			words = append(words, key)
		}
	}
	return words
}

// names reports whether a word of the rule is the server, or one of its tools in any agent's spelling.
func (p rulePlace) names(word, server string) bool {
	if p.isSwitch {
		return strings.EqualFold(word, server)
	}
	for _, prefix := range []string{"mcp__", "mcp_", ""} {
		rest, found := strings.CutPrefix(word, prefix+server)
		if found && (rest == "" || rest[0] == '_' || rest[0] == '*') {
			return true
		}
	}
	return false
}

// noteSwitchedOff names the written entries that the agent has switched off by itself.
func (in *inspection) noteSwitchedOff() {
	for _, written := range in.written {
		for _, place := range in.rulesOn(written.Key) {
			isElsewhere := in.projectOf(place.at) != "" && in.projectOf(place.at) != in.x.Workspace
			if place.isSwitch && !isElsewhere {
				in.x.note("%s has %q switched off in %s (%s); switch it on there", in.Agent.Name, written.Key, place.path, place.label())
			}
		}
	}
}

func (p rulePlace) label() string {
	if len(p.at) == 0 {
		return "enabled"
	}
	return p.at[len(p.at)-1]
}

// besideUserFile is a file in the folder of the agent's user file.
func (in *inspection) besideUserFile(name string) string {
	return filepath.Join(filepath.Dir(in.home.User(in.x.Host)[0]), name)
}

// inEveryFile gives the same place in each of the agent's files, the user's and this project's.
func (in *inspection) inEveryFile(place func(string, ...string) rulePlace, at ...string) (places []rulePlace) {
	for _, path := range slices.Concat(in.home.candidates(in.x.Host, ""), in.home.candidates(in.x.Host, in.x.Workspace)) {
		places = append(places, place(path, at...))
	}
	return places
}

func claudeRules(in *inspection) (places []rulePlace) {
	user := in.home.User(in.x.Host)[0]
	folders := []string{in.x.Workspace}
	if in.Workspace == "" {
		known, _ := in.text.Keys(splice.Path{in.Projects})
		folders = append(folders, known...)
	}
	settings := []string{under(in.x.Host.override("CLAUDE_CONFIG_DIR", in.x.Host.home(".claude")), "settings.json")}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if in.Workspace == "" {
			places = append(places, switches(user, "projects", filepath.ToSlash(folder), "disabledMcpServers"))
		}
		settings = append(settings, under(folder, ".claude/settings.json"), under(folder, ".claude/settings.local.json"))
	}
	for _, path := range settings {
		places = append(places, toolRules(path, "permissions", "deny"), toolRules(path, "permissions", "ask"))
		if in.Workspace != "" {
			places = append(places, switches(path, "disabledMcpjsonServers"))
		}
	}
	return places
}

func qwenRules(in *inspection) []rulePlace {
	return append(in.inEveryFile(switches, "mcp", "excluded"), in.inEveryFile(toolRules, "tools", "exclude")...)
}

func geminiRules(in *inspection) []rulePlace {
	return append(qwenRules(in), switches(in.besideUserFile("mcp-server-enablement.json")))
}

func copilotRules(in *inspection) []rulePlace {
	return []rulePlace{switches(in.besideUserFile("settings.json"), "disabledMcpServers")}
}

func opencodeRules(in *inspection) []rulePlace {
	return append(in.inEveryFile(toolRules, "tools"), in.inEveryFile(toolRules, "permission")...)
}

func ampRules(in *inspection) []rulePlace { return in.inEveryFile(toolRules, "amp.tools.disable") }

func crushRules(in *inspection) []rulePlace {
	return in.inEveryFile(toolRules, "options", "disabled_tools")
}

func zedRules(in *inspection) (places []rulePlace) {
	profiles, _ := in.text.Keys(splice.Path{"agent", "profiles"})
	for _, profile := range profiles {
		places = append(places, toolRules(in.Path, "agent", "profiles", profile, "context_servers"))
	}
	return places
}
