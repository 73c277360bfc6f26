//go:build interop && linux

package interop

import (
	"os"
	"strings"
	"testing"

	"toolctl/internal/testkit"
)

// The conformance suite lends its authorization server, and its client logs in with the file store.
func TestMigrateCarriesALogin(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	home, err := testkit.NewHome(t.TempDir(), bin)
	if err != nil {
		t.Fatal(err)
	}
	bus, _ := testkit.StartKeyring(t, home.Dir)
	home.Env = append(home.Env, "TOOLCTL_STORE=file", "DBUS_SESSION_BUS_ADDRESS="+bus, "BROWSER="+self+" conformance-browser", migrateVariable+"=secret-service")
	output, err := home.Run("", "conformance", "client", "--scenario", "auth/metadata-default", "--timeout", "120000", "--command", self+" conformance-client")
	if err != nil || !strings.Contains(output, "OVERALL: PASSED") {
		t.Fatalf("%v\n%s", err, output)
	}
	if output, err := home.Run("", testkit.Executable(bin, "toolctl"), "secret", "migrate", "file", "--dry-run"); err != nil || !strings.Contains(output, "Would move oauth-login.subject") {
		t.Errorf("the login is not in the keyring: %v\n%s", err, output)
	}
	if output, err := home.Run("", testkit.Executable(bin, "toolctl"), "logout", "subject"); err != nil || !strings.Contains(output, "Logged out") {
		t.Errorf("%v\n%s", err, output)
	}
	if output, err := home.Run("", testkit.Executable(bin, "toolctl"), "secret", "migrate", "file", "--json"); err != nil || strings.Contains(output, "oauth-login") {
		t.Errorf("%v\n%s", err, output)
	}
}
