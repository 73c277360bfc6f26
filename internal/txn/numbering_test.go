package txn

import (
	"fmt"
	"math/bits"
	"os"
	"testing"
)

func TestAnyRecordsMayBeMissing(t *testing.T) {
	const count = 5
	for deleted := range 1 << (count + 1) {
		w := newWorld(t)
		for id := 1; id <= count; id++ {
			w.run(w.set("a.json", fmt.Sprint("n.", id), id))
		}
		before := w.read("a.json")
		highest := 0
		for id := 1; id <= count; id++ {
			if deleted&(1<<id) == 0 {
				highest = id
				continue
			}
			w.must(os.Remove(w.journal.recordPath(id)))
		}
		if deleted&1 == 0 {
			highest = count
		} else {
			w.must(os.Remove(w.journal.path(lastName)))
		}
		w.equal(w.run(w.set("a.json", "n.new", 0)).ID, highest+1)
		history, err := w.journal.History(0)
		w.must(err)
		w.equal(len(history), count+1-bits.OnesCount(uint(deleted>>1)))
		w.must(w.rollback(0, false))
		w.equal(w.read("a.json"), before)
	}
}

func TestAStaleCounterOverwritesNoRecord(t *testing.T) {
	w := newWorld(t)
	for id := 1; id <= 3; id++ {
		w.run(w.set("a.json", "n", id))
	}
	w.journal.writeLast(1)
	w.equal(w.run(w.set("a.json", "n", 4)).ID, 4)
}

func TestAWriterListsOnlyAFolderThatOthersChanged(t *testing.T) {
	w := newWorld(t)
	w.run(w.set("a.json", "n", 1))
	id, isCurrent := w.journal.readLast()
	w.equal([]any{id, isCurrent}, []any{1, true})
}

func TestRollbackPassesAChangeThatWasUndoneByHand(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", "{}")
	w.run(w.set("a.json", "first", 1))
	first := w.read("a.json")
	w.run(w.set("a.json", "second", 2))
	w.write("a.json", first)
	w.must(w.rollback(0, false))
	w.must(w.rollback(0, false))
	w.equal(w.read("a.json"), "{}")
}
