package statefile_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolctl/internal/statefile"
)

func TestReadRefusesOnlyNewerVersions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "file.json")
	if data, err := statefile.Read(path, 1); data != nil || err != nil {
		t.Fatalf("a missing file: %q, %v", data, err)
	}
	const text = `{"version":2}`
	if err := statefile.ReplaceSynced(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
	if data, err := statefile.Read(path, 2); string(data) != text || err != nil {
		t.Errorf("the same version: %q, %v", data, err)
	}
	if _, err := statefile.Read(path, 1); err == nil || !strings.Contains(err.Error(), "upgrade toolctl") {
		t.Errorf("a newer version: %v", err)
	}
}

func TestLockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "lock")
	for range 2 {
		unlock, err := statefile.Lock(t.Context(), path, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := statefile.Lock(t.Context(), path, 20*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second holder: %v", err)
		}
		unlock()
	}
}
