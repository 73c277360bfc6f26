//go:build unix

package secrets

import (
	"fmt"
	"syscall"
)

// folderID stays the same when a folder is renamed, and differs in a copy. It is empty if it cannot be told.
func folderID(path string) string {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return ""
	}
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}
