package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen may be refused, and the pipe then works as before.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, maxLeftOver) })
	}
}
