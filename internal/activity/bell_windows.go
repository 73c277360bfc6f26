package activity

import (
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// The bell is a file in the status folder, which its process watches.
const bellFile = "bell"

func listenForBell(statusDir string) (rung <-chan fsnotify.Event, stop func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil { // orders are then found when the process next records something
		return nil, func() {}
	}
	_ = watcher.Add(statusDir) // likewise
	return watcher.Events, func() { _ = watcher.Close() }
}

func ringBell(statusDir string) {
	_ = os.WriteFile(filepath.Join(statusDir, bellFile), []byte("\n"), 0o600) // its process may have ended
}
