//go:build bench

package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"toolctl/internal/testkit"
)

//go:embed stub.py
var pythonStubSource []byte

// lab holds the programs that every row shares.
type lab struct {
	dir, bin   string
	toolctl    string
	goStub     []string // a command line, like pythonStub
	pythonStub []string
}

func newLab(dir string) (*lab, error) {
	if err := testkit.CheckOffline(); err != nil {
		return nil, err
	}
	bin, script := filepath.Join(dir, "bin"), filepath.Join(dir, "stub.py")
	if err := testkit.BuildRelease(bin, "toolctl/cmd/toolctl", "toolctl/internal/stub/cmd/stub-server"); err != nil {
		return nil, err
	}
	return &lab{
		dir:     dir,
		bin:     bin,
		toolctl: testkit.Executable(bin, "toolctl"),
		goStub:  []string{testkit.Executable(bin, "stub-server")},
		// Debian's own, since the python3 on PATH may be a version manager's slow wrapper.
		pythonStub: []string{"/usr/bin/python3", script},
	}, os.WriteFile(script, pythonStubSource, 0o644)
}

// newHome makes a throwaway home with one stored secret, for addServer.
func (l *lab) newHome() (*testkit.Home, error) {
	dir, err := os.MkdirTemp(l.dir, "home-")
	if err != nil {
		return nil, err
	}
	home, err := testkit.NewHome(dir, l.bin)
	if err != nil {
		return nil, err
	}
	home.Env = append(home.Env, "TOOLCTL_STORE=file")
	_, err = home.Run("a-token-for-the-benchmark", l.toolctl, "secret", "set", "bench")
	return home, err
}

// addServer registers a server that needs a secret, as most real ones do.
func (l *lab) addServer(home *testkit.Home, name string, command []string) error {
	_, err := home.Run("", l.toolctl, append([]string{"add", name, "--env", "API_TOKEN=${secret:bench}", "--"}, command...)...)
	return err
}

// commandTrial times a whole command, which must print want.
func commandTrial(home *testkit.Home, want, program string, args ...string) trial {
	return repeatingTrial(home, want, 1, program, args...)
}

// repeatingTrial is commandTrial for a command that must print want at least count times.
func repeatingTrial(home *testkit.Home, want string, count int, program string, args ...string) trial {
	return func() (time.Duration, error) {
		start := time.Now()
		output, err := home.Run("", program, args...)
		elapsed := time.Since(start)
		if err == nil && strings.Count(output, want) < count {
			err = fmt.Errorf("%s did not print %q %d times:\n%.2000s", program, want, count, output)
		}
		return elapsed, err
	}
}
