package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gofrs/flock"
)

const (
	recordVersion = 1
	// lockWait outlasts another process's unlock prompt.
	lockWait      = 2 * promptTimeout
	briefLockWait = 20 * time.Millisecond
)

// record is the choice of store, and what is needed to find it again from a bare environment.
type record struct {
	Version int     `json:"version"`
	Backend Backend `json:"backend"`
	// The place keeps this home's items apart from other homes' in a shared OS keyring.
	place
	// FolderID is that of the folder at the place's path.
	FolderID string `json:"folderId,omitempty"`
	// Former are the places that the folder has moved away from.
	Former     []place `json:"former,omitempty"`
	Bus        string  `json:"bus,omitempty"`
	Collection string  `json:"collection,omitempty"`
}

func (s *Store) newRecord(backend Backend) *record {
	rec := &record{Version: recordVersion, Backend: backend, place: place{Namespace: namespaceOf(s.dir)}}
	s.notePlace(rec)
	return rec
}

func (r *record) equal(other *record) bool { return reflect.DeepEqual(r, other) }

func (s *Store) recordPath() string { return filepath.Join(s.dir, "store.json") }

// loadRecord returns nil when no store has been chosen.
func (s *Store) loadRecord() (*record, error) {
	data, err := os.ReadFile(s.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	var rec record
	err = json.Unmarshal(data, &rec)
	if rec.Version > recordVersion {
		return nil, fmt.Errorf("%w: %s has version %d, and this toolctl reads up to %d; upgrade toolctl", ErrUnavailable, s.recordPath(), rec.Version, recordVersion)
	}
	if err == nil {
		rec.Backend, err = ParseBackend(string(rec.Backend))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w; delete that file and run toolctl secret list to find the store again", ErrUnavailable, s.recordPath(), err)
	}
	return &rec, nil
}

func (s *Store) saveRecord(rec *record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return writePrivate(s.recordPath(), append(data, '\n'))
}

// writePrivate replaces a file in one step, with mode 0600. The caller holds the lock.
func writePrivate(path string, data []byte) error {
	staged := path + ".new"
	if err := os.WriteFile(staged, data, 0o600); err != nil {
		return err
	}
	return publish(staged, path)
}

// publish renames a file once its bytes are on disk.
func publish(staged, path string) error {
	file, err := os.OpenFile(staged, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

func (s *Store) lockPath() string { return filepath.Join(s.dir, "lock") }

// withLock keeps other writers out, in this process and in others. Readers need no lock.
func (s *Store) withLock(ctx context.Context, wait time.Duration, write func() error) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	lock := flock.New(s.lockPath())
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); err != nil {
		return fmt.Errorf("%w: waiting for %s: %w; let the other toolctl finish and try again", ErrUnavailable, lock.Path(), err)
	}
	defer func() { _ = lock.Close() }()
	return write()
}
