package txn

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// writable has nothing to add: the mode already shows the read-only attribute.
func writable(string) bool { return true }

func hardLinked(path string, _ fs.FileInfo) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// copyOwner has nothing to do: a new file inherits its folder's access list.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

func syncPath(path string) error {
	// Windows cannot flush a folder, and flushes a file only if it is open for writing.
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
