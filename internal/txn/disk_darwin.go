package txn

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchange(from, to string) error {
	return unsupported(unix.RenamexNp(from, to, unix.RENAME_SWAP))
}

func renameExclusive(from, to string) error {
	return unsupported(unix.RenamexNp(from, to, unix.RENAME_EXCL))
}

func startWriteback(*os.File) {}
