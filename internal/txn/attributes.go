//go:build linux || darwin

package txn

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes gives file the extended attributes of the one at path, among them Linux's access control list.
// One that is not ours to read or set, such as a security label, is left to the system.
func copyAttributes(file *os.File, path string) {
	if size, _ := unix.Listxattr(path, nil); size <= 0 {
		return
	}
	const largest = 64 << 10 // the kernel's limit for a list, and for a value
	buffer := make([]byte, largest)
	size, _ := unix.Listxattr(path, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Getxattr(path, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(file.Fd()), name, buffer[:size], 0)
		}
	}
}
