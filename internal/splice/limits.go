package splice

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// Limits on what is read and written. They keep a command on the worst file within some 600 MB of heap,
// which is what a Go program has left of 2 GB of address space.
const (
	MaxSize  = 128 << 20 // bytes in a file
	MaxDepth = 200       // levels of nesting

	MaxTOMLSize = 16 << 20 // bytes in a TOML file
	MaxYAMLSize = 8 << 20  // bytes in a YAML file
	MaxAliased  = 100_000  // values that the aliases of a YAML file stand for

	// MaxItems bounds keys and list elements, since each takes up to 2 KB to read however short it is.
	// It holds for a whole TOML or YAML file. Of JSON, only the parts that a path leads into are read.
	MaxItems = 200_000
)

// checkSize allows less of the syntaxes whose libraries need many times a file's size to read it.
func checkSize(syntax Syntax, size int) error {
	limit := MaxSize
	switch syntax {
	case TOML:
		limit = MaxTOMLSize
	case YAML:
		limit = MaxYAMLSize
	}
	if size <= limit {
		return nil
	}
	name := strings.ToUpper(string(syntax))
	return &Error{Cause: fmt.Sprintf("the file is larger than the limit of %d MiB for %s", limit>>20, name)}
}

func tooDeep() string {
	return fmt.Sprintf("values are nested deeper than the limit of %d levels", MaxDepth)
}

// errTooManyItems has no position, because no line is at fault.
var errTooManyItems = &Error{Cause: fmt.Sprintf("the file has over %d keys and list elements, the limit", MaxItems)}

// checkYAMLItems counts the marks that can start an item, since the library reads a whole file before it
// tells how many there are. Marks inside text count too, which no real file has enough of to matter.
func checkYAMLItems(data []byte) error {
	marks := 0
	for _, mark := range []string{":", ",", "?", "[", "{", "- ", "-\t", "-\r", "-\n"} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > MaxItems {
		return errTooManyItems
	}
	return nil
}

// extent is what the first scan found out about a large JSON value.
type extent struct {
	length  int
	members int // its own keys or elements
	items   int // those at every level
}

// extentOf is zero for all but a large JSON value that is still as it was parsed.
func (s *source) extentOf(at node) extent {
	value, isInline := at.(inline)
	if !isInline {
		return extent{}
	}
	return s.extents[&value.flow.text[0]]
}

// checkItems refuses to read count items of a JSON value.
func (s *source) checkItems(at node, count int) error {
	if count <= MaxItems {
		return nil
	}
	cause := fmt.Sprintf("this value has over %d keys and list elements, the limit", MaxItems)
	return s.errorAt(at.offset(), cause)
}

// explainVerify tells an edit that passes a limit from one that went wrong.
func explainVerify(err error) error {
	if errors.Is(err, errTooManyItems) {
		return &Error{Cause: "with this change, " + errTooManyItems.Cause}
	}
	return fmt.Errorf("the edit would damage the file, so make it by hand: %w", err)
}
