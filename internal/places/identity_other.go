//go:build !linux && !darwin && !windows

package places

func identify(string) identity { return identity{} }
