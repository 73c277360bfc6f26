package gateway

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"toolctl/internal/activity"
	"toolctl/internal/proc"
	"toolctl/internal/stub"
	"toolctl/plugins"
	"toolctl/plugins/stdio"
	"toolctl/registry"
)

// TestMain lets the test binary be the stub, and the relay in front of it.
func TestMain(m *testing.M) {
	proc.Init()
	switch append(os.Args, "")[1] {
	case "stub":
		os.Exit(stub.Main(nil))
	case "relay":
		driver := Enforce(stdio.Driver{}, rules(os.Args[2]), Approvals{})
		target := plugins.Target{Command: os.Args[0], Args: []string{"stub"}}
		recorder := activity.Open(os.Args[3], nil)
		if err := Run(context.Background(), Options{Driver: driver, Target: target, In: os.Stdin, Out: os.Stdout, Log: os.Stderr, Recorder: recorder}); err != nil {
			panic(err)
		}
		recorder.Close()
	default:
		os.Exit(m.Run())
	}
}

// BenchmarkCall takes turns between direct and relayed calls, so that both meet the same load, and compares medians.
func BenchmarkCall(b *testing.B) { benchmarkCall(b, "none") }

func BenchmarkFilteredCall(b *testing.B) { benchmarkCall(b, "filter") }

func BenchmarkTimedCall(b *testing.B) { benchmarkCall(b, "timeout") }

func rules(kind string) *registry.Entry {
	return map[string]*registry.Entry{
		"none": {}, "filter": {DenyTools: []string{"delete_*"}}, "timeout": {CallTimeout: registry.Duration(time.Minute)},
	}[kind]
}

func benchmarkCall(b *testing.B, kind string) {
	b.Helper()
	for _, size := range []int{100, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":12,"method":"tools/call","params":{"name":"echo","arguments":{"text":%q}}}`+"\n", strings.Repeat("x", size))
			callers := []func() time.Duration{caller(b, request, "stub"), caller(b, request, "relay", kind, b.TempDir())}
			var times [2][]time.Duration
			for b.Loop() {
				for i, call := range callers {
					for range 20 {
						times[i] = append(times[i], call())
					}
				}
			}
			slices.Sort(times[0])
			slices.Sort(times[1])
			direct, relayed := float64(times[0][len(times[0])/2]), float64(times[1][len(times[1])/2])
			b.ReportMetric(direct, "direct-ns")
			b.ReportMetric(relayed, "ns/op")
			b.ReportMetric(relayed/direct, "ratio")
		})
	}
}

func caller(b *testing.B, request []byte, args ...string) func() time.Duration {
	b.Helper()
	self, _ := os.Executable()
	command := exec.Command(self, args...)
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = in.Close(), command.Wait() })
	replies := bufio.NewReaderSize(out, 2<<20)
	return func() time.Duration {
		began := time.Now()
		_, _ = in.Write(request)
		if line, err := replies.ReadSlice('\n'); err != nil || len(line) < len(request)-100 {
			b.Fatalf("got %.200q, %v", line, err)
		}
		return time.Since(began)
	}
}
