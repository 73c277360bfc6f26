package exporters

import (
	"maps"
	"slices"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// Record says that one entry of an agent's file is ours. It is kept in our state because no marker
// survives in every agent's file. Each record stands alone, so that any one export can be rolled back.
type Record struct {
	File string `json:"-"`
	Name string `json:"-"`

	Kind registry.Kind `json:"kind"`
	// Agents asked for the entry. There are several where agents share a file.
	Agents    []string `json:"agents"`
	Workspace string   `json:"workspace,omitempty"`
	Mode      Mode     `json:"mode"`
	// Shared means that the entry is the one that the workspace's file asks for, not the user's.
	Shared bool `json:"shared,omitempty"`
	// Toolset is the selection that it was exported with.
	Toolset string `json:"toolset,omitempty"`
	// Like is the dialect of a declared agent, which may be undeclared before its entries are removed.
	Like string `json:"like,omitempty"`
	// At is where an imported entry stands until the next export, if not under its name in the container.
	At splice.Path `json:"at,omitempty"`
	// Repeats are equal entries in single projects' containers, which the next export takes out.
	Repeats []Repeat `json:"repeats,omitempty"`
	// Imported means that the agent had the server before toolctl did. Replaced names such servers in the gateway's record.
	Imported bool     `json:"imported,omitempty"`
	Replaced []string `json:"replaced,omitempty"`
	// Stayed marks a launcher that a removal had to leave, in an agent that wants no other server.
	Stayed bool `json:"stayed,omitempty"`
	// Fields are the fields that we wrote, and Digest is their meaning at the time.
	// Both are empty while the entry is switched off in an agent that has no switch.
	Fields []string `json:"fields,omitempty"`
	Digest string   `json:"digest,omitempty"`
	// Parked holds what the user had added to such an entry.
	Parked map[string]any `json:"parked,omitempty"`
	Before *Scaffold      `json:"before,omitempty"`
}

// Repeat is where an imported entry stands once more, and the digest of all its fields there.
type Repeat struct {
	At     splice.Path `json:"at"`
	Digest string      `json:"digest"`
}

func repeatOf(at splice.Path, value map[string]any) Repeat {
	return Repeat{at, digest(value, slices.Sorted(maps.Keys(value)))}
}

func (r Repeat) holds(value map[string]any) bool { return repeatOf(r.At, value).Digest == r.Digest }

// isImported also knows an entry that was adopted without the mark: no export has given it a scaffold.
func (r *Record) isImported() bool {
	return r != nil && (r.Imported || r.InFile() && r.Before == nil && !r.Shared)
}

func newRecord(target Target, name string, mode Mode) *Record {
	return &Record{File: target.Path, Name: name, Kind: target.Kind, Workspace: target.Workspace, Mode: mode, Like: target.Agent.like}
}

// place is the entry's path in its file.
func (r *Record) place(target Target) splice.Path {
	if r.At != nil {
		return r.At
	}
	return target.at(r.Name)
}

// InFile reports whether we left the entry in the agent's file.
func (r *Record) InFile() bool { return r != nil && r.Digest != "" }

// Scaffold is what had to be made for our first entry in a file, and goes with our last.
type Scaffold struct {
	Container splice.Vacancy `json:"container"`
	NewFile   bool           `json:"newFile,omitempty"`
	NewDirs   []string       `json:"newDirs,omitempty"`
}
