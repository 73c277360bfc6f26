package rpc

import (
	"cmp"
	"maps"
	"slices"
)

// Table holds a value for each open request, under any spelling of its id.
// The zero value is empty. It is not safe for concurrent use.
type Table[T any] struct {
	rows  map[string]row[T]
	added int
}

type row[T any] struct {
	value T
	order int
}

// Add reports false, and changes nothing, if the id is taken.
func (t *Table[T]) Add(id []byte, value T) bool {
	key := Key(id)
	if _, isTaken := t.rows[key]; isTaken {
		return false
	}
	if t.rows == nil {
		t.rows = map[string]row[T]{}
	}
	t.added++
	t.rows[key] = row[T]{value, t.added}
	return true
}

// Get returns the zero value for an id that is not open.
func (t *Table[T]) Get(id []byte) T { return t.rows[Key(id)].value }

// Take is Get, and also frees the id.
func (t *Table[T]) Take(id []byte) T {
	key := Key(id)
	taken := t.rows[key]
	delete(t.rows, key)
	return taken.value
}

// Len counts the open requests.
func (t *Table[T]) Len() int { return len(t.rows) }

// Values lists them in the order in which they were added.
func (t *Table[T]) Values() []T {
	rows := slices.SortedFunc(maps.Values(t.rows), func(a, b row[T]) int { return cmp.Compare(a.order, b.order) })
	values := make([]T, len(rows))
	for i, r := range rows {
		values[i] = r.value
	}
	return values
}
