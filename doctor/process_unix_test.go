//go:build unix

package doctor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"toolctl/doctor"
	"toolctl/registry"
)

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

func awaitPids(t *testing.T, file string, count int) (pids []int) {
	t.Helper()
	await(t, "the server's start", func() bool {
		written, _ := os.ReadFile(file)
		pids = nil
		for word := range strings.FieldsSeq(string(written)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
		return len(pids) == count
	})
	return pids
}

func awaitExit(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		await(t, fmt.Sprint("the end of process ", pid), func() bool {
			// In a container nobody may collect an orphan, which then stays as a zombie.
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestResultsArriveWhileOthersHang(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pids := filepath.Join(t.TempDir(), "pids")
	entries := []*registry.Entry{stubEntry("hung", "--hang", "--stubborn", "--grandchild", "--pid-file", pids), stubEntry("healthy")}
	results, err := newDoctor(t).Check(ctx, entries, func(doctor.Result) {
		awaitPids(t, pids, 2)
		cancel()
	})
	if !errors.Is(err, context.Canceled) || len(results) != 1 || results[0].Name != "healthy" {
		t.Errorf("got %+v, %v", results, err)
	}
	awaitExit(t, awaitPids(t, pids, 2))
}

func TestKillingTheHostEndsDriverAndServers(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file := filepath.Join(folder, "pids")
	host := exec.Command(self(), "doctor", "--hang", "--stubborn", "--grandchild", "--pid-file", file, "--parent-file", file)
	host.Dir = folder
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	pids := awaitPids(t, file, 3)
	_ = host.Process.Kill()
	_ = host.Wait()
	awaitExit(t, pids)
}

// sabotage checks a stubborn server, and calls act with the driver's id once the server runs.
// It expects no process to be left when the test ends.
func sabotage(ctx context.Context, t *testing.T, act func(driver int)) ([]doctor.Result, error) {
	t.Helper()
	file, parent := filepath.Join(t.TempDir(), "pids"), filepath.Join(t.TempDir(), "parent")
	found := make(chan []int, 1)
	t.Cleanup(func() { awaitExit(t, <-found) }) // runs after the drivers are stopped
	go func() {
		drivers := awaitPids(t, parent, 1)
		found <- append(awaitPids(t, file, 2), drivers...)
		for _, driver := range drivers {
			act(driver)
		}
	}()
	entry := stubEntry("s", "--hang", "--stubborn", "--grandchild", "--pid-file", file, "--parent-file", parent)
	return newDoctor(t).Check(ctx, []*registry.Entry{entry}, nil)
}

func TestKilledDriverIsBlamedAndLeavesNoServer(t *testing.T) {
	t.Parallel()
	results, err := sabotage(t.Context(), t, func(driver int) { _ = syscall.Kill(driver, syscall.SIGKILL) })
	if err != nil || results[0].Cause != "driver-failed" || !strings.Contains(results[0].Summary, "exited with code 137") {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestFrozenDriverCanBeInterruptedAndLeavesNoServer(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := sabotage(ctx, t, func(driver int) {
		_ = syscall.Kill(driver, syscall.SIGSTOP)
		cancel()
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
