// Package resident owns keeping a relaying process small: an agent holds one open for each of its servers.
package resident

import (
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
)

// gcPercent is low because a relay's heap is mostly line buffers, which are cheap to mark and largely untouched.
const gcPercent = 25

// A stripe is the most that one use of the program maps back. Narrow ones keep less, and take longer to set up.
const (
	wideStripe   = 256 << 10
	narrowStripe = 32 << 10
)

// Initializing the libraries touches most of the program, and would set the peak. This package imports little,
// so its turn comes about halfway, before the network libraries. A wrong guess at the command costs only a moment.
func init() {
	if slices.Contains(os.Args, "run") || slices.Contains(os.Args, "serve") {
		releaseProgramPages(wideStripe)
	}
}

// Shrink gives back the memory that only start-up needed, and keeps the heap tight from now on.
func Shrink() {
	releaseProgramPages(wideStripe)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// Settle gives back more than Shrink, and is for moments when nobody waits. It does so again a second later,
// since the first messages and their record touch much code that a call never needs.
func Settle() {
	releaseProgramPages(narrowStripe)
	if isDue.CompareAndSwap(false, true) {
		time.AfterFunc(time.Second, func() {
			isDue.Store(false)
			releaseProgramPages(narrowStripe)
		})
	}
}

var isDue atomic.Bool
