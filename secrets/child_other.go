//go:build !linux

package secrets

// serveChild has nothing to do: only Linux reaches its keyring through a child.
func serveChild() {}
