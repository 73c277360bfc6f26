package txn

import "fmt"

// NewerFormat refuses a stored file that a later toolctl wrote. It is nil for a version that this one reads.
// place names the file, and may be empty where the caller does.
func NewerFormat(place string, found, newest int) error {
	if found <= newest {
		return nil
	}
	if place != "" {
		place += ": "
	}
	return fmt.Errorf("%sformat version %d is newer than this toolctl reads (%d); upgrade toolctl", place, found, newest)
}
