//go:build unix

package doctor

import "syscall"

func openFileLimit() int {
	const usual, ample = 256, 1 << 16
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return usual
	}
	return int(min(limit.Cur, ample))
}
