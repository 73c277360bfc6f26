package exporters

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
)

// inspection is the view that an agent's Check has of one file after the plan's edits.
type inspection struct {
	*agentFile
	x *Exporter
	// neighbours holds the files that were peeked at, or nil for a broken one. The checks peek once for each entry.
	neighbours map[neighbour]*txn.File
	// rules is nil until they are read.
	rules []rule
}

func (x *Exporter) inspect(file *agentFile) *inspection {
	return &inspection{agentFile: file, x: x, neighbours: map[neighbour]*txn.File{}}
}

type neighbour struct {
	path   string
	syntax splice.Syntax
}

// refuse stops the export, unless it is forced.
func (in *inspection) refuse(format string, args ...any) {
	problem := fmt.Sprintf("%s: ", in.Path) + fmt.Sprintf(format, args...)
	if in.x.Force {
		in.x.note("%s", problem)
	} else {
		in.x.conflicts = append(in.x.conflicts, fmt.Errorf("%s, or go ahead with --force", problem))
	}
}

// peek reads a value of a neighbouring file. One that is missing or broken says nothing about our entries.
func (in *inspection) peek(path string, syntax splice.Syntax, at ...string) any {
	text, isKnown := in.neighbours[neighbour{path, syntax}]
	if !isKnown {
		if opened, err := in.x.plan.Open(path, syntax, txn.Options{}); err == nil {
			text = opened
		}
		in.neighbours[neighbour{path, syntax}] = text
	}
	if text == nil {
		return nil
	}
	value, _, _ := text.Get(at)
	return value
}

// names lists the entries of another file in the same format.
func (in *inspection) names(path string) []string {
	text, err := in.x.plan.Open(path, in.Syntax, txn.Options{})
	if err != nil {
		return nil
	}
	names, _ := text.Keys(in.Container)
	return names
}

func (in *inspection) beside(name string) string { return filepath.Join(filepath.Dir(in.Path), name) }

// pair is an entry that has the same name in the user's file and in the project's.
type pair struct {
	name, otherFile string
	user, project   map[string]any
}

// pairs lists the written entries that meet one of their name in the agent's other scope.
func (in *inspection) pairs() []pair {
	otherScope := ""
	if in.Workspace == "" {
		otherScope = in.x.Workspace
	}
	var pairs []pair
	for _, path := range in.home.candidates(in.x.Host, otherScope) {
		if path == in.Path || !exists(path) && len(in.x.Ledger.byFile[path]) == 0 {
			continue
		}
		for _, written := range in.written {
			other, ok := in.peek(path, in.Syntax, in.at(written.Key)...).(map[string]any)
			if ours := plain(written.Value.(splice.Object)); ok && in.Workspace == "" {
				pairs = append(pairs, pair{written.Key, path, ours, other})
			} else if ok {
				pairs = append(pairs, pair{written.Key, path, other, ours})
			}
		}
	}
	return pairs
}

// checkLayers holds for every agent: another entry of the same name may win over ours, or mix with it.
func (in *inspection) checkLayers() {
	for _, pair := range in.pairs() {
		switch {
		case in.x.Ledger.get(pair.otherFile, pair.name).InFile():
		case in.Workspace == "":
			in.x.note("%s: in this workspace, the entry %q in %s comes before the one that was exported", in.Agent.Name, pair.name, pair.otherFile)
		default:
			in.x.note("%s: in this workspace, the exported %q comes before your own in %s", in.Agent.Name, pair.name, pair.otherFile)
		}
	}
	for _, path := range slices.DeleteFunc(slices.Clone(in.siblings), func(path string) bool { return !exists(path) }) {
		for _, written := range in.written {
			if in.peek(path, in.Syntax, in.at(written.Key)...) != nil {
				in.refuse("%s also has an entry %q, and %s would mix or confuse the two; import or remove that one", path, written.Key, in.Agent.Name)
			}
		}
	}
	if in.Elsewhere == nil {
		return
	}
	for _, container := range in.Elsewhere(in.x.Workspace) {
		for _, written := range in.written {
			at := append(slices.Clip(container), written.Key)
			switch {
			case in.peek(in.Path, in.Syntax, at...) == nil, in.peek(in.Path, in.Syntax, in.at(written.Key)...) == nil:
			case in.projectOf(at) != "":
				in.x.note("%s keeps its own %q in %s, where that comes before the one that was exported", in.Agent.Name, written.Key, in.projectOf(at))
			default:
				in.refuse("the entry %q under %s would hide the exported one; remove it, take it over with %s --keep-both",
					written.Key, strings.Join(container, "."), in.ImportCommand(written.Key))
			}
		}
	}
}

// checkSharedFile protects the two places where only Copilot CLI finds a project's servers.
func checkSharedFile(in *inspection) {
	if in.Workspace == "" {
		return
	}
	if hidden := in.beside(".github/mcp.json"); !in.text.Exists() && len(in.names(hidden)) > 0 {
		in.refuse("creating this file would hide the servers in %s from Copilot CLI; move that file here", hidden)
	}
	keys, _ := in.text.Keys(nil)
	for _, key := range keys {
		if entry, _ := in.peek(in.Path, in.Syntax, key).(map[string]any); key != in.Container[0] && (entry["command"] != nil || entry["url"] != nil) {
			in.refuse("the server %q stands outside mcpServers, and adding that key would hide it from Copilot CLI; move it inside", key)
		}
	}
}

func checkCodex(in *inspection) {
	for _, pair := range in.pairs() {
		if merged := overlay(pair.user, pair.project); merged["url"] != nil && merged["command"] != nil {
			in.refuse("Codex would merge %q with the entry in %s, and a url with a command stops it from starting; rename or remove one", pair.name, pair.otherFile)
		} else if pair.user["args"] != nil && pair.project["args"] == nil {
			in.refuse("Codex would merge %q with the entry in %s, and run one's command with the other's args; rename or remove one", pair.name, pair.otherFile)
		}
	}
}

func checkOpencode(in *inspection) {
	for _, pair := range in.pairs() {
		if pair.user["type"] != nil && pair.project["type"] != nil && pair.user["type"] != pair.project["type"] {
			in.refuse("opencode would merge %q with an entry of another type in %s; rename or remove one", pair.name, pair.otherFile)
		}
	}
}

func checkCrush(in *inspection) {
	for _, pair := range in.pairs() {
		if len(texts(pair.user["args"])) > 0 {
			in.refuse("Crush would join the args of %q with those in %s; keep the server in one of the two", pair.name, pair.otherFile)
		}
	}
	for _, script := range []string{in.beside("crushrc"), in.beside(".crushrc")} {
		if exists(script) {
			in.x.note("Crush: what %s sets overrides the exported entries", script)
		}
	}
}

func checkDevin(in *inspection) {
	private := in.beside("mcp_config.local.json")
	for _, name := range in.names(private) {
		if slices.ContainsFunc(in.written, func(m splice.Member) bool { return m.Key == name }) {
			in.x.note("Devin: the entry %q in %s comes before the one that was exported", name, private)
		}
	}
}

func checkContinue(in *inspection) {
	if older := in.beside("config.json"); in.Workspace == "" && !in.text.Exists() && exists(older) {
		in.refuse("creating this file would hide all settings in %s; convert that file in Continue first", older)
	}
}

var eonyxProjectFiles = []string{"eonyx.json", ".eonyx.json"}

// checkEonyx follows its layers: the user's file, a data file, and the nearest project file. The last list wins whole.
func checkEonyx(in *inspection) {
	host := in.x.Host
	user := in.home.User(host)[0]
	data := host.override("EONYX_GLOBAL_DATA", under(host.override("XDG_DATA_HOME", host.home(".local/share")), "eonyx/eonyx.json"))
	if !in.text.Exists() && !exists(user) && !exists(data) {
		in.refuse("EONYX writes its starter settings only while it has no file at all; run it once first")
	}
	if in.Workspace == "" {
		if len(in.names(data)) > 0 {
			in.refuse("the servers in %s hide every server in this file; move them here", data)
		}
		return
	}
	ours := in.names(in.Path)
	for _, path := range []string{user, data} {
		if hidden := slices.DeleteFunc(in.names(path), func(name string) bool { return slices.Contains(ours, name) }); len(hidden) > 0 {
			in.refuse("a project's servers would hide %s in %s; import them first", strings.Join(hidden, ", "), path)
		}
	}
	for dir, below := filepath.Dir(in.Workspace), in.Workspace; dir != below && !in.text.Exists(); dir, below = filepath.Dir(dir), dir {
		for _, name := range eonyxProjectFiles {
			if above := filepath.Join(dir, name); above != user && exists(above) {
				in.refuse("creating this file would hide %s; export with --root %s", above, dir)
			}
		}
	}
}
