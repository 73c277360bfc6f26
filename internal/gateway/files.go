package gateway

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// saveWait is how long an editor may take to put back a file that it has emptied or moved aside.
const saveWait = 100 * time.Millisecond

// fileStamps tells whether a caller's files have changed. Each request asks, so a change is in force by the next call.
type fileStamps struct {
	paths []string

	mu sync.Mutex
	// seen has nil for a file that is missing.
	seen []os.FileInfo
}

func newFileStamps(caller Caller) *fileStamps {
	registries, state := caller.Files()
	f := &fileStamps{paths: slices.Concat(registries, state)}
	f.seen = f.stat()
	return f
}

func (f *fileStamps) stat() []os.FileInfo {
	infos := make([]os.FileInfo, len(f.paths))
	for i, path := range f.paths {
		infos[i], _ = os.Stat(path) // one that cannot be read counts as missing
	}
	return infos
}

// ifChanged calls reload if a file has changed. Others who ask meanwhile wait for it.
func (f *fileStamps) ifChanged(reload func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.stat()
	if slices.EqualFunc(f.seen, now, isUnchanged) {
		return
	}
	for i := range now {
		if hasContent(f.seen[i]) && !hasContent(now[i]) {
			time.Sleep(saveWait)
			now = f.stat()
			break
		}
	}
	f.seen = now
	reload()
}

func hasContent(info os.FileInfo) bool { return info != nil && info.Size() > 0 }

func isUnchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}

// watchFiles calls changed soon after one of the files was saved by hand, until done is closed.
// toolctl's own commands ring the process's bell instead.
func watchFiles(paths []string, done <-chan struct{}, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	isWatched := map[string]bool{}
	for _, path := range paths {
		target, _ := filepath.EvalSymlinks(path) // a file that is not there yet has none
		for _, file := range []string{path, target} {
			if file != "" {
				isWatched[file] = true
				_ = watcher.Add(filepath.Dir(file)) // a folder that is not there yet is made by a command
			}
		}
	}
	// The first call finds what was saved before the watch began.
	settled := time.AfterFunc(saveWait, changed)
	defer settled.Stop()
	for {
		select {
		case <-done:
			return nil
		case event := <-watcher.Events:
			if isWatched[event.Name] {
				settled.Reset(saveWait)
			}
		case <-watcher.Errors: // events were lost
			settled.Reset(saveWait)
		}
	}
}
