package exporters

import (
	"fmt"
	"slices"
	"strings"

	"toolctl/exporters/agents"
	"toolctl/internal/splice"
	"toolctl/internal/txn"
)

// inspection looks at one file after the plan's edits. It implements agents.Inspector.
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

// view is what the agent's Check and Rules get.
func (in *inspection) view() agents.Inspection {
	view := agents.Inspection{
		Inspector: in, Host: in.x.Host, Location: in.location, Path: in.Path, Container: in.Container,
		IsNew: !in.text.Exists(), Workspace: in.Workspace, Current: in.x.Workspace,
	}
	for _, written := range in.written {
		view.Written = append(view.Written, written.Key)
	}
	return view
}

func (in *inspection) Value(path string, at ...string) any { return in.peek(path, in.Syntax, at...) }

func (in *inspection) Keys(path string, at ...string) []string {
	text, err := in.x.plan.Open(path, in.Syntax, txn.Options{})
	if err != nil {
		return nil
	}
	keys, _ := text.Keys(at)
	return keys
}

func (in *inspection) Note(format string, args ...any) { in.x.note(format, args...) }

// Refuse stops the export, unless it is forced.
func (in *inspection) Refuse(format string, args ...any) {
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

// Pairs lists the written entries that meet one of their name in the agent's other scope.
func (in *inspection) Pairs() []agents.Pair {
	otherScope := ""
	if in.Workspace == "" {
		otherScope = in.x.Workspace
	}
	var pairs []agents.Pair
	for _, path := range in.location.Files(in.x.Host, otherScope) {
		if path == in.Path || !exists(path) && len(in.x.Ledger.byFile[path]) == 0 {
			continue
		}
		for _, written := range in.written {
			other, ok := in.peek(path, in.Syntax, in.at(written.Key)...).(map[string]any)
			if !ok {
				continue
			}
			user, project := plain(written.Value.(splice.Object)), other
			if in.Workspace != "" {
				user, project = project, user
			}
			pairs = append(pairs, agents.Pair{Name: written.Key, OtherFile: path, User: user, Project: project})
		}
	}
	return pairs
}

// checkLayers holds for every agent: another entry of the same name may win over ours, or mix with it.
func (in *inspection) checkLayers() {
	for _, pair := range in.Pairs() {
		switch {
		case in.x.Ledger.get(pair.OtherFile, pair.Name).InFile():
		case in.Workspace == "":
			in.x.note("%s: in this workspace, the entry %q in %s comes before the one that was exported",
				in.Agent.Name, pair.Name, pair.OtherFile)
		default:
			in.x.note("%s: in this workspace, the exported %q comes before your own in %s",
				in.Agent.Name, pair.Name, pair.OtherFile)
		}
	}
	for _, path := range slices.DeleteFunc(slices.Clone(in.siblings), func(path string) bool { return !exists(path) }) {
		for _, written := range in.written {
			if in.peek(path, in.Syntax, in.at(written.Key)...) != nil {
				in.Refuse("%s also has an entry %q, and %s would mix or confuse the two; import or remove that one",
					path, written.Key, in.Agent.Name)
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
			case in.ProjectOf(at) != "":
				in.x.note("%s keeps its own %q in %s, where that comes before the one that was exported",
					in.Agent.Name, written.Key, in.ProjectOf(at))
			default:
				in.Refuse("the entry %q under %s would hide the exported one; remove it, "+
					"take it over with %s --keep-both",
					written.Key, strings.Join(container, "."), in.ImportCommand(written.Key))
			}
		}
	}
}
