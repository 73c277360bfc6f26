//go:build !linux

package resident

func releaseProgramPages(uintptr) {}
