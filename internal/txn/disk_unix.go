//go:build unix

package txn

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func writable(path string) bool { return !forbidden(unix.Access(path, unix.W_OK)) }

func hardLinked(_ string, info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

func copyOwner(file *os.File, like fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	have, _ := info.Sys().(*syscall.Stat_t)
	want, _ := like.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid {
		return nil
	}
	return file.Chown(int(want.Uid), int(want.Gid))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some network and virtual file systems cannot sync a folder.
	if err := unsupported(file.Sync()); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// unsupported translates how a file system says that it lacks a feature.
func unsupported(err error) error {
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}
