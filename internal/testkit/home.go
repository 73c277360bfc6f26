// Package testkit owns the throwaway surroundings in which the tests, the benchmarks and the demo run
// real programs: a home, a bare environment, freshly built binaries and a private keyring.
package testkit

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Home is a throwaway user with a project. Of the caller's environment, its commands get only PATH and GOCOVERDIR.
type Home struct {
	Dir     string   // the home folder
	Project string   // a folder inside Dir, in which commands start
	Env     []string // the whole environment of commands; a later entry wins
}

// NewHome turns the empty folder dir into a home whose PATH starts with bin.
func NewHome(dir, bin string) (*Home, error) {
	// Agents record trust under a folder's real path, and macOS keeps temporary folders behind a link.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	home := &Home{Dir: dir, Project: filepath.Join(dir, "project")}
	home.Env = []string{"HOME=" + dir, "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	if counters := os.Getenv("GOCOVERDIR"); counters != "" {
		home.Env = append(home.Env, "GOCOVERDIR="+counters)
	}
	if runtime.GOOS == "windows" {
		home.Env = append(home.Env, "USERPROFILE="+dir,
			"APPDATA="+filepath.Join(dir, "AppData", "Roaming"),
			"LOCALAPPDATA="+filepath.Join(dir, "AppData", "Local"))
		for _, name := range []string{"SystemRoot", "PATHEXT", "TEMP", "TMP"} {
			home.Env = append(home.Env, name+"="+os.Getenv(name))
		}
	}
	return home, os.Mkdir(home.Project, 0o755)
}

// Path gives the absolute path of name, which is relative to the home and written with slashes.
func (h *Home) Path(name string) string {
	return filepath.Join(h.Dir, filepath.FromSlash(name))
}

// Write creates a file in the home, and the folders above it.
func (h *Home) Write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(h.Path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(h.Path(name), []byte(content), 0o644)
}

// Command prepares program to run as this user, in the project. A bare name is looked up on the caller's PATH.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = h.Project, h.Env
	return command
}

// Run runs program to its end with input on stdin. It returns stdout and stderr together, in the error too.
func (h *Home) Run(input, program string, args ...string) (string, error) {
	command := h.Command(program, args...)
	command.Stdin = strings.NewReader(input)
	return combinedOutput(command)
}

// FilesContaining names the files under the home that hold text.
func (h *Home) FilesContaining(text string) ([]string, error) {
	var found []string
	err := filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			found = append(found, path)
		}
		return err
	})
	return found, err
}

func combinedOutput(command *exec.Cmd) (string, error) {
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(command.Args, " "), err, output)
	}
	return string(output), err
}
