//go:build !linux

package gateway

func releaseProgramPages() {}
