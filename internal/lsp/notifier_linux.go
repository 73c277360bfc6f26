package lsp

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// notifier reads inotify, which queues an event before the call that caused it returns.
// A nil notifier watches nothing.
type notifier struct {
	fd      int
	folders map[int]string
	watches map[string]int
	buffer  []byte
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
	return &notifier{fd: fd, folders: map[int]string{}, watches: map[string]int{}, buffer: make([]byte, 16<<10)}
}

func (n *notifier) watch(folder string) bool {
	if n == nil {
		return false
	}
	id, err := unix.InotifyAddWatch(n.fd, folder, unix.IN_ONLYDIR|unix.IN_EXCL_UNLINK|
		unix.IN_CREATE|unix.IN_DELETE|unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_MOVE|unix.IN_MOVE_SELF|unix.IN_DELETE_SELF)
	if err != nil {
		return false
	}
	// A moved folder keeps its watch, which its old name must not take along.
	delete(n.watches, n.folders[id])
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
			if folder, ok := n.folders[int(id)]; ok && mask != unix.IN_ATTRIB|unix.IN_ISDIR {
				touched[filepath.Join(folder, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))] = true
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
