package prefault

import (
	"syscall"
	"unsafe"
)

const (
	// size is what the lightest command allocates, so that no page is mapped in vain.
	size = 1792 << 10
	// populateWrite is MADV_POPULATE_WRITE, which changes no byte. Kernels before 5.14 refuse it, at no cost.
	populateWrite = 23
)

// frontier is too large for any span in use, so it lies where the heap grows next.
var frontier *[33 << 10]byte

func init() {
	frontier = new([33 << 10]byte)
	go func() {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(frontier)), size, populateWrite) //nolint:gosec // the kernel checks the range
	}()
}
