package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// fitHeapToAddressSpace tells the garbage collector about ulimit -v. Left alone, it lets the heap grow to twice
// what is in use, and the process dies when that much cannot be mapped.
func fitHeapToAddressSpace() {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	if err != nil || limit.Cur == unix.RLIM_INFINITY || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return
	}
	var mappedPages int64
	if _, err := fmt.Sscan(string(statm), &mappedPages); err != nil {
		return
	}
	free := int64(limit.Cur) - mappedPages*int64(os.Getpagesize()) //nolint:gosec // an overflow is negative
	if free > 0 {
		// The rest is for large blocks, which do not fit into the gaps that small ones leave.
		debug.SetMemoryLimit(free / 2)
	}
}
