package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Build compiles main packages, given by import path, into the folder bin.
// While coverage is measured, the programs count too.
func Build(bin string, packages ...string) error {
	if os.Getenv("GOCOVERDIR") != "" {
		packages = append([]string{"-cover"}, packages...)
	}
	_, err := combinedOutput(goBuild(bin, packages))
	return err
}

// BuildRelease is Build with the settings of a released binary.
func BuildRelease(bin string, packages ...string) error {
	command := goBuild(bin, append([]string{"-trimpath", "-ldflags=-s -w"}, packages...))
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := combinedOutput(command)
	return err
}

// Executable gives the path of the program that Build names name.
func Executable(bin, name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(bin, name)
}

// goBuild leaves out the version stamp, since git refuses a checkout that belongs to another user.
func goBuild(bin string, args []string) *exec.Cmd {
	return exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", bin + string(filepath.Separator)}, args...)...)
}
