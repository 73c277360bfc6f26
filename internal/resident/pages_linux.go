package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the program's code and constants, most of which only start-up has touched.
// They stay in the page cache, from where the kernel maps back what is still used.
func releaseProgramPages(stripe uintptr) {
	table, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return
	}
	var start, end uintptr
	for line := range strings.Lines(string(table)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			start, end = 0, 0
			if isFile := fields[4] != "0"; isFile && (fields[1] == "r-xp" || fields[1] == "r--p") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			}
		// A page that a loader or a debugger has written to is anonymous, and the file could not bring it back.
		case len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0" && start < end:
			// One fault maps a whole block of the page cache, up to 2 MiB, but never past the end of a mapping.
			// Different advice for every other stripe splits the mapping.
			if end-start >= 2*stripe {
				advise(start, end-start, unix.MADV_NORMAL)
			}
			for at := start + stripe; at+stripe <= end; at += 2 * stripe {
				advise(at, stripe, unix.MADV_RANDOM)
			}
			advise(start, end-start, unix.MADV_DONTNEED)
		}
	}
}

func advise(start, size, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, advice) // A refusal costs only memory.
}
