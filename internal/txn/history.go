package txn

import (
	"errors"
	"io/fs"
	"slices"
)

// History returns the newest transactions, newest first; all if limit is 0.
func (j *Journal) History(limit int) ([]Record, error) {
	records := []Record{}
	err := j.walk(func(r Record) bool {
		records = append(records, r)
		return len(records) != limit
	})
	return records, err
}

// walk visits records from the newest until visit returns false. A rollback
// is met before what it undoes, so no record is ever rewritten.
func (j *Journal) walk(visit func(Record) bool) error {
	undoneBy := map[int]int{}
	for id, err := range j.newestFirst() {
		if err != nil {
			return err
		}
		t, err := j.read(j.recordPath(id), true)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		t.UndoneBy = undoneBy[id]
		if t.UndoneBy == 0 && undoneBy[t.Undoes] == 0 {
			undoneBy[t.Undoes] = id
		}
		if !visit(t.Record) {
			break
		}
	}
	return nil
}

// Needing lists, for each of the secrets, the transactions that cannot be rolled back without it, newest first.
// Those that are undone already are left out.
func (j *Journal) Needing(secrets []string) (map[string][]Record, error) {
	records, err := j.History(0)
	if err != nil {
		return nil, err
	}
	needing := map[string][]Record{}
	for _, record := range records {
		if record.UndoneBy != 0 {
			continue
		}
		t, err := j.read(j.recordPath(record.ID), false)
		if err != nil {
			return nil, err
		}
		for _, name := range secretsIn(texts(t.changes...)...) {
			if slices.Contains(secrets, name) {
				needing[name] = append(needing[name], record)
			}
		}
	}
	return needing, nil
}
