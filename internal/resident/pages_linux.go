package resident

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the program's code and constants, most of which only start-up has touched.
// They stay in the page cache, from where the kernel maps back what is still used.
func releaseProgramPages(stripe uintptr) {
	table, err := os.Open("/proc/self/smaps")
	if err != nil {
		return
	}
	defer table.Close()
	for _, m := range cleanMappings(table) {
		// One fault maps a whole block of the page cache, up to 2 MiB, but never past the end of a mapping.
		// Different advice for every other stripe splits the mapping.
		if m.end-m.start >= 2*stripe {
			advise(m.start, m.end-m.start, unix.MADV_NORMAL)
		}
		for at := m.start + stripe; at+stripe <= m.end; at += 2 * stripe {
			advise(at, stripe, unix.MADV_RANDOM)
		}
		advise(m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings that their files can bring back whole: a page that a loader or a debugger
// has written to is anonymous. The table is read as a stream, since with the stripes a copy would itself set the peak.
func cleanMappings(smaps io.Reader) (clean []mapping) {
	var current mapping
	for lines := bufio.NewScanner(smaps); lines.Scan(); {
		switch name, rest, _ := bytes.Cut(lines.Bytes(), []byte(" ")); {
		case !bytes.HasSuffix(name, []byte(":")):
			current = mapping{}
			if fields := strings.Fields(string(rest)); len(fields) > 3 && fields[3] != "0" && (fields[0] == "r-xp" || fields[0] == "r--p") {
				_, _ = fmt.Sscanf(string(name), "%x-%x", &current.start, &current.end)
			}
		case string(name) == "Anonymous:" && string(bytes.TrimSpace(rest)) == "0 kB" && current.start < current.end:
			clean = append(clean, current)
		}
	}
	return clean
}

func advise(start, size, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, advice) // A refusal costs only memory.
}
