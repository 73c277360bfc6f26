package exporters

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

const ledgerVersion = 1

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

// Ledger holds the records.
type Ledger struct {
	byFile map[string]map[string]*Record
	text   *txn.File
	// isStamped means that this plan has set the version.
	isStamped bool
}

func ledgerPath(stateDir string) string { return filepath.Join(stateDir, "exports.json") }

// LoadLedger reads the records for looking only.
func LoadLedger(stateDir string) (*Ledger, error) {
	data, err := os.ReadFile(ledgerPath(stateDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseLedger(ledgerPath(stateDir), data)
}

func openLedger(plan *txn.Plan, stateDir string) (*Ledger, error) {
	text, err := plan.Open(ledgerPath(stateDir), splice.JSON, txn.Options{Internal: true})
	if err != nil {
		return nil, err
	}
	ledger, err := parseLedger(text.Path(), text.Bytes())
	if err != nil {
		return nil, err
	}
	ledger.text = text
	return ledger, nil
}

func parseLedger(path string, data []byte) (*Ledger, error) {
	var stored struct {
		Version int                `json:"version"`
		Entries map[string]*Record `json:"entries"`
	}
	var err error
	if len(data) > 0 {
		err = json.Unmarshal(data, &stored)
	}
	if newer := txn.NewerFormat(path, stored.Version, ledgerVersion); newer != nil {
		return nil, newer
	}
	damaged := func(cause error) error {
		return fmt.Errorf("%s: the record of exports is damaged (%w); delete it and export again", path, cause)
	}
	if err != nil {
		return nil, damaged(err)
	}
	ledger := &Ledger{byFile: map[string]map[string]*Record{}}
	for key, record := range stored.Entries {
		if record == nil || len(record.Agents) == 0 {
			return nil, damaged(errors.New("an entry names no agent"))
		}
		record.Name, record.File, _ = strings.Cut(key, " ")
		ledger.index(record)
	}
	return ledger, nil
}

func (l *Ledger) index(record *Record) {
	if l.byFile[record.File] == nil {
		l.byFile[record.File] = map[string]*Record{}
	}
	l.byFile[record.File][record.Name] = record
}

func (l *Ledger) get(file, name string) *Record { return l.byFile[file][name] }

// Files lists the files that have records.
func (l *Ledger) Files() []string { return slices.Sorted(maps.Keys(l.byFile)) }

// In lists the records of one file, by name.
func (l *Ledger) In(file string) []*Record {
	return slices.SortedFunc(maps.Values(l.byFile[file]), func(a, b *Record) int { return strings.Compare(a.Name, b.Name) })
}

// madeAbove lists the folders above path that we made for other files. They go with the last of those.
func (l *Ledger) madeAbove(path string) (dirs []string) {
	for _, records := range l.byFile {
		for _, record := range records {
			if record.Before != nil {
				dirs = append(dirs, record.Before.NewDirs...)
				break
			}
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !strings.HasPrefix(path, dir+string(filepath.Separator)) || !exists(dir) })
}

// Of lists the records of one entry, by file.
func (l *Ledger) Of(name string) []*Record {
	var records []*Record
	for _, inFile := range l.byFile {
		if record := inFile[name]; record != nil {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b *Record) int { return strings.Compare(a.File, b.File) })
	return records
}

func (r *Record) at() splice.Path { return splice.Path{"entries", r.Name + " " + r.File} }

func (l *Ledger) put(record *Record) error {
	if reflect.DeepEqual(l.get(record.File, record.Name), record) {
		return nil
	}
	l.index(record)
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	var value map[string]any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	if !l.isStamped {
		if err := l.text.Set(splice.Path{"version"}, ledgerVersion); err != nil {
			return err
		}
		l.isStamped = true
	}
	return l.text.Set(record.at(), value)
}

func (l *Ledger) drop(record *Record) error {
	if record == nil {
		return nil
	}
	delete(l.byFile[record.File], record.Name)
	return l.text.Delete(record.at())
}
