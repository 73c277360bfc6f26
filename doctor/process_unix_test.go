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

func TestDriverThatDiesOrFreezesLeavesNoServer(t *testing.T) {
	for signal, cause := range map[syscall.Signal]string{syscall.SIGKILL: "driver-failed", syscall.SIGSTOP: "timeout"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			file, parent := filepath.Join(t.TempDir(), "pids"), filepath.Join(t.TempDir(), "parent")
			var pids []int
			t.Cleanup(func() { awaitExit(t, pids) }) // after the drivers are stopped
			d := newDoctor(t)
			if signal == syscall.SIGSTOP {
				d.Timeout = 10 * time.Second
			}
			signalled := make(chan struct{})
			go func() {
				defer close(signalled)
				for _, driver := range awaitPids(t, parent, 1) {
					pids = append(awaitPids(t, file, 2), driver)
					_ = syscall.Kill(driver, signal)
				}
			}()
			result := check(t, d, stubEntry("s", "--hang", "--stubborn", "--grandchild", "--pid-file", file, "--parent-file", parent))[0]
			<-signalled
			if result.Status != doctor.Error || string(result.Cause) != cause {
				t.Errorf("got %+v", result)
			}
		})
	}
}
