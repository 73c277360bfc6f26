//go:build unix

package gateway

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// hasHungUp reports whether the stream is a pipe or socket whose other end is closed.
func hasHungUp(stream any) (hungUp bool) {
	file, ok := stream.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		// macOS reports a hang-up only along with an event that was asked for.
		state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN | unix.POLLOUT}}
		_, err := unix.Poll(state, 0)
		hungUp = err == nil && state[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0
	})
	return hungUp
}
