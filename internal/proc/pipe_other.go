//go:build !linux

package proc

import "os"

// widen does nothing: only Linux resizes an open pipe.
func widen(*os.File) {}
