package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the program's code and constants, most of which only start-up has touched.
// They stay in the page cache, from where the kernel maps back what is still used.
func releaseProgramPages() {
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
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // A refusal costs only memory.
		}
	}
}
