//go:build bench

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// memory is the PSS, in megabytes, of all of toolctl's processes.
func (l *lab) memory() (float64, error) { return sumPSS(l.processes()) }

// processes lists the folders in /proc of all that runs the toolctl binary, which the watchdog does too.
func (l *lab) processes() []string {
	return findProcesses(func(process string) bool {
		target, _ := os.Readlink(process + "/exe") // a process that has ended is not ours
		return target == l.toolctl
	})
}

func findProcesses(matches func(process string) bool) []string {
	all, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	return slices.DeleteFunc(all, func(process string) bool { return !matches(process) })
}

// sumPSS counts a page that several processes share once in all, where resident memory counts it for each.
func sumPSS(processes []string) (float64, error) {
	if len(processes) == 0 {
		return 0, errors.New("no process to measure is running")
	}
	var total float64
	for _, process := range processes {
		kibibytes, err := readNumber(process+"/smaps_rollup", "Pss")
		if err != nil {
			return 0, err
		}
		total += float64(kibibytes) * 1024 / 1e6
	}
	return total, nil
}

// readNumber reads a line of the form "name: number" in a file of /proc.
func readNumber(path, name string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	var number int
	if _, err := fmt.Sscan(rest, &number); err != nil {
		return 0, fmt.Errorf("%s: %s: %w", path, name, err)
	}
	return number, nil
}

func memoryLine(work string, megabytes float64) result {
	return result{work: work, ours: fmt.Sprintf("%.1f MB", megabytes), target: "none"}
}
