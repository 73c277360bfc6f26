//go:build interop

package secrets

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Without cgo the keyring library leaves out the Keychain and says nothing. The linker drops what a build never
// calls, so the program holds these words only if it can reach that store.
func TestMacOSBuildWithoutCgoHasTheKeychain(t *testing.T) {
	program := filepath.Join(t.TempDir(), "toolctl")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "toolctl/cmd/toolctl")
	build.Env = append(os.Environ(), "GOOS=darwin", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	built, err := os.ReadFile(program)
	must(t, err)
	for _, words := range []string{"/usr/bin/security", "add-generic-password", "find-generic-password", "delete-generic-password"} {
		if !bytes.Contains(built, []byte(words)) {
			t.Errorf("the build lacks %q", words)
		}
	}
}
