package gateway

import (
	"os"
	"runtime/debug"
)

// relayGCPercent also halves the heap below which Go never collects, and a relay keeps next to nothing alive.
const relayGCPercent = 50

// Shrink gives back the memory that only start-up needed. It acts on the whole process, which should be
// one that does little else than relay from now on.
func Shrink() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(relayGCPercent)
	}
	releaseProgramPages()
}
