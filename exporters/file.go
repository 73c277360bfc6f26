package exporters

import (
	"fmt"
	"maps"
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
		return f.Path == target.Path && f.Kind == target.Kind && f.Agent.ID == target.Agent.ID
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
	for _, other := range x.files {
		if other.text == text && slices.Equal(other.Container, target.Container) {
			file.scaffold = other.scaffold // it was taken before this plan's edits
		}
	}
	if file.scaffold == nil {
		file.scaffold = &Scaffold{Container: text.Vacancy(target.Container), NewFile: !text.Exists(), NewDirs: text.MissingDirs()}
	}
	x.files = append(x.files, file)
	return file, nil
}

func (f *agentFile) slot(name string, want *Rendered, record *Record) (*slot, error) {
	s := &slot{name: name, want: want, record: record}
	value, present, err := f.text.Get(f.at(name))
	if record != nil && record.At != nil && err == nil {
		var imported any
		var stillThere bool
		if imported, stillThere, err = f.text.Get(record.At); stillThere {
			value, present, s.misplaced, s.blocked = imported, true, record.At, present
		}
	}
	actual, _ := value.(map[string]any)
	s.present, s.actual = present, f.Dialect.Flatten(actual)
	return s, err
}

func (f *agentFile) set(slot *slot, value map[string]any) error {
	if len(f.written) == 0 {
		if err := f.prepare(); err != nil {
			return err
		}
	}
	if slot.misplaced != nil {
		delete(value, "name") // a list's element takes it from the path
		maps.Copy(value, plain(slices.DeleteFunc(slices.Clone(slot.want.Fields), func(m splice.Member) bool { return m.Key != "name" })))
		if err := f.text.Delete(slot.misplaced); err != nil {
			return err
		}
	}
	object := ordered(value, slot.want.Fields)
	f.written = append(f.written, splice.Member{Key: slot.name, Value: object})
	return f.text.Set(f.at(slot.name), object)
}

// prepare writes what must be there before the first entry.
func (f *agentFile) prepare() error {
	if !f.text.Exists() {
		for _, member := range f.Header {
			if err := f.text.Set(splice.Path{member.Key}, member.Value); err != nil {
				return err
			}
		}
	}
	if f.List {
		if list, _, err := f.text.Get(f.Container); list == nil && err == nil {
			return f.text.MakeList(f.Container)
		}
	}
	return nil
}

func (f *agentFile) delete(slot *slot) error {
	f.deleted = true
	if slot.misplaced != nil {
		return f.text.Delete(slot.misplaced)
	}
	return f.text.Delete(f.at(slot.name))
}

// tidy takes away what was made only to hold our entries.
func (f *agentFile) tidy() error {
	if f.scaffold.NewFile {
		keys, _ := f.text.Keys(nil)
		entries, _ := f.text.Keys(f.Container)
		untouched := len(entries) == 0 && len(keys) <= len(f.Header)+1
		if f.NeedsContainer && (!untouched || f.text.Features().Comments) {
			return nil
		}
		for _, member := range f.Header {
			if value, _, _ := f.text.Get(splice.Path{member.Key}); untouched && splice.Equal(value, member.Value) {
				if err := f.text.Delete(splice.Path{member.Key}); err != nil {
					return err
				}
			}
		}
		f.text.PruneDirs(f.scaffold.NewDirs)
		f.text.RemoveIfEmpty()
	}
	return f.text.Vacate(f.Container, f.scaffold.Container)
}

func (f *agentFile) conflict(name string, state State) error {
	problem := "is not toolctl's; take it over with toolctl " + f.importCommand() + ", or replace it with --force"
	if state == Edited {
		problem = "was edited by hand since toolctl wrote it; go ahead with --force, which rollback can undo"
	}
	return fmt.Errorf("%s:%d: the entry %q %s", f.Path, f.text.Line(f.at(name)), name, problem)
}

// importCommand takes over the file's entries, whether or not they equal the registry's.
func (t Target) importCommand() string {
	if t.Workspace != "" {
		return "import " + t.Agent.ID + " --project --keep-both"
	}
	return "import " + t.Agent.ID + " --keep-both"
}

// snippet is the text of a file that holds only these entries.
func (t Target) snippet(entries splice.Object) (string, error) {
	if !t.List {
		return splice.Render(t.Syntax, t.Container, entries)
	}
	list := []any{}
	for _, entry := range entries {
		list = append(list, append(splice.Object{{Key: "name", Value: entry.Key}}, entry.Value.(splice.Object)...))
	}
	return splice.Render(t.Syntax, nil, append(slices.Clip(t.Header), splice.Member{Key: t.Container[0], Value: list}))
}
