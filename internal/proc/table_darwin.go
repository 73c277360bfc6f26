package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

func processesSince(since int64) []process {
	const zombie = 5 // SZOMB in sys/proc.h
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var rows []process
	for i := range table {
		entry := &table[i]
		if born := entry.Proc.P_starttime.Nano(); entry.Proc.P_stat != zombie && born >= since {
			rows = append(rows, process{
				identity: identity{pid: int(entry.Proc.P_pid), born: born},
				parent:   int(entry.Eproc.Ppid),
				group:    int(entry.Eproc.Pgid),
			})
		}
	}
	return rows
}

func birthOf(pid int) int64 {
	entry, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return entry.Proc.P_starttime.Nano()
}

// environmentOf returns NUL-separated entries after the arguments, and nothing for a process that is gone.
func environmentOf(pid int) []byte {
	entries, _ := unix.SysctlRaw("kern.procargs2", pid)
	return entries
}
