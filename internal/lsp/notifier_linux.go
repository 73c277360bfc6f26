package lsp

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	contentEvents = unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_MOVE
	// maxPackageFolders bounds the watches inside installed packages.
	maxPackageFolders = 20_000
)

// notifier reads inotify, which queues an event before the call that caused it returns.
// A nil notifier watches nothing.
type notifier struct {
	fd      int
	folders map[int]string
	watches map[string]int
	// parts has the package of each watch inside one, and maxParts bounds it.
	parts    map[int]string
	maxParts int
	buffer   []byte
}

// newNotifier returns nil where the kernel has no instance left, or does not see every write to root.
func newNotifier(root string) *notifier {
	var disk unix.Statfs_t
	if unix.Statfs(root, &disk) == nil {
		switch uint32(disk.Type) {
		case unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
			return nil
		}
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	// All of the user's programs share one allowance of watches, so packages get only a small part of it.
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowance, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	return &notifier{
		fd: fd, folders: map[int]string{}, watches: map[string]int{}, buffer: make([]byte, 16<<10),
		parts: map[int]string{}, maxParts: min(allowance/8, maxPackageFolders),
	}
}

// watchPart makes a change in a folder count as one to its package. It reports whether more can be watched.
func (n *notifier) watchPart(folder, top string) bool {
	if n == nil || len(n.parts) >= n.maxParts {
		return false
	}
	if id, err := unix.InotifyAddWatch(n.fd, folder, contentEvents); err == nil {
		n.parts[id] = top
	}
	return true
}

func (n *notifier) watch(folder string) bool {
	if n == nil {
		return false
	}
	id, err := unix.InotifyAddWatch(n.fd, folder, contentEvents|unix.IN_ATTRIB|unix.IN_MOVE_SELF|unix.IN_DELETE_SELF)
	if err != nil {
		return false
	}
	// A moved folder keeps its watch, which its old name must not take along.
	delete(n.watches, n.folders[id])
	delete(n.parts, id)
	n.folders[id], n.watches[folder] = folder, id
	return true
}

func (n *notifier) unwatch(folder string) {
	if n == nil {
		return
	}
	if id, ok := n.watches[folder]; ok {
		_, _ = unix.InotifyRmWatch(n.fd, uint32(id))
		delete(n.watches, folder)
		delete(n.folders, id)
	}
}

// drain returns the paths that something happened to, and whether those are all.
func (n *notifier) drain() (touched map[string]bool, isComplete bool) {
	if n == nil {
		return nil, true
	}
	touched = map[string]bool{}
	for {
		size, err := unix.Read(n.fd, n.buffer)
		if err != nil {
			return touched, errors.Is(err, unix.EAGAIN)
		}
		for events := n.buffer[:size]; len(events) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			if mask&unix.IN_Q_OVERFLOW != 0 {
				return nil, false
			}
			name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
			if folder, ok := n.folders[int(id)]; ok && mask != unix.IN_ATTRIB|unix.IN_ISDIR {
				touched[filepath.Join(folder, name)] = true
			}
			if top, ok := n.parts[int(id)]; mask&unix.IN_IGNORED != 0 {
				delete(n.parts, int(id))
			} else if ok && name != "" && !isIgnored(top, name) {
				touched[top] = true
			}
			events = events[end:]
		}
	}
}

func (n *notifier) close() {
	if n != nil {
		_ = unix.Close(n.fd)
	}
}

// changeTime tells apart writes by programs that put the modification time back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
