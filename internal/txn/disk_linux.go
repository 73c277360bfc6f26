package txn

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchange(from, to string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE))
}

func renameExclusive(from, to string) error {
	return unsupported(unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE))
}

// startWriteback lets the disk work while the next file is written, and puts
// all the files' blocks in one commit. It is a hint: the sync reports errors.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
