//go:build !linux

package doctor

// watchLoad sees nothing here, so servers start at a fixed pace and their clocks never stand still.
func watchLoad() func() map[string]load { return func() map[string]load { return nil } }
