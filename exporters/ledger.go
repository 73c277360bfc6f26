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
)

const ledgerVersion = 1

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
