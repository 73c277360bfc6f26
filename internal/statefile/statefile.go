// Package statefile owns the small private files that toolctl keeps outside transactions.
package statefile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Replace writes the file in one step, and its folder if need be. It does not wait for the disk,
// so it is for content that can be made again.
func Replace(path string, data []byte) error { return replace(path, data, false) }

// ReplaceSynced is Replace for content that a power cut must not tear.
func ReplaceSynced(path string, data []byte) error { return replace(path, data, true) }

func replace(path string, data []byte, sync bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".staged-")
	if err != nil {
		return err
	}
	_, err = staged.Write(data)
	if err == nil && sync {
		err = staged.Sync()
	}
	err = cmp.Or(err, staged.Close())
	if err == nil {
		err = os.Rename(staged.Name(), path)
	}
	if err != nil {
		_ = os.Remove(staged.Name())
	}
	return err
}
