package exporters

import (
	"fmt"
	"slices"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
)

// agentFile is a target that is open in a plan.
type agentFile struct {
	Target
	text     *txn.File
	scaffold *Scaffold
	written  splice.Object
	deleted  bool
}

func (x *Exporter) open(target Target) (*agentFile, error) {
	if i := slices.IndexFunc(x.files, func(f *agentFile) bool {
		return f.Path == target.Path && f.Kind == target.Kind && f.Agent == target.Agent
	}); i >= 0 {
		return x.files[i], nil
	}
	text, err := x.plan.Open(target.Path, target.Syntax, target.fileOptions())
	if err != nil {
		return nil, err
	}
	if _, err := text.Keys(target.Container); err != nil {
		return nil, err
	}
	file := &agentFile{Target: target, text: text}
	for _, record := range x.Ledger.In(target.Path) {
		if record.InFile() && record.Kind == target.Kind && text.Exists() {
			file.scaffold = record.Before
			break
		}
	}
	if file.scaffold == nil {
		file.scaffold = &Scaffold{Container: text.Vacancy(target.Container), NewFile: !text.Exists(), NewDirs: text.MissingDirs()}
	}
	x.files = append(x.files, file)
	return file, nil
}

func (f *agentFile) slot(name string, want *Rendered, record *Record) (*slot, error) {
	value, present, err := f.text.Get(f.at(name))
	actual, _ := value.(map[string]any)
	return &slot{name: name, want: want, present: present, actual: actual, record: record}, err
}

func (f *agentFile) set(name string, value splice.Object) error {
	f.written = append(f.written, splice.Member{Key: name, Value: value})
	return f.text.Set(f.at(name), value)
}

func (f *agentFile) delete(name string) error {
	f.deleted = true
	return f.text.Delete(f.at(name))
}

// tidy takes away what was made only to hold our entries.
func (f *agentFile) tidy() error {
	if f.scaffold.NewFile {
		f.text.PruneDirs(f.scaffold.NewDirs)
		f.text.RemoveIfEmpty()
	}
	return f.text.Vacate(f.Container, f.scaffold.Container)
}

func (f *agentFile) conflict(name string, state State) error {
	problem := "is not toolctl's; replace it with --force, or rename one of the two"
	if state == Edited {
		problem = "was edited by hand since toolctl wrote it; go ahead with --force, which rollback can undo"
	}
	return fmt.Errorf("%s:%d: the entry %q %s", f.Path, f.text.Line(f.at(name)), name, problem)
}

// snippet is the text of a file that holds only these entries.
func (t Target) snippet(entries splice.Object) (string, error) {
	return splice.Render(t.Syntax, t.Container, entries)
}
