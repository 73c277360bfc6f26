package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

func processesSince(since int64) []process {
	folder, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer closeAll(folder)
	names, _ := folder.Readdirnames(-1)
	var rows []process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if row, alive := readStat(pid); alive && row.born >= since {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func birthOf(pid int) int64 {
	row, _ := readStat(pid)
	return row.born
}

// readStat avoids os.ReadFile, which makes three times the system calls, for every process on the machine.
func readStat(pid int) (row process, alive bool) {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return row, false
	}
	var buffer [1024]byte
	n, _ := syscall.Read(fd, buffer[:])
	_ = syscall.Close(fd)
	stat := buffer[:max(n, 0)]

	// The fields of proc_pid_stat(5) that follow the name, which may itself hold spaces and brackets.
	const state, parent, group, threads, born = 0, 1, 2, 17, 19
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= born {
		return row, false
	}
	row.pid = pid
	row.parent, _ = strconv.Atoi(string(fields[parent]))
	row.group, _ = strconv.Atoi(string(fields[group]))
	row.born, _ = strconv.ParseInt(string(fields[born]), 10, 64)
	// A process whose first thread has exited shows as a zombie while its other threads run.
	return row, string(fields[state]) != "Z" || string(fields[threads]) != "1"
}

// environmentOf returns NUL-separated entries, and nothing for a process that is gone or is not ours.
func environmentOf(pid int) []byte {
	entries, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return entries
}
