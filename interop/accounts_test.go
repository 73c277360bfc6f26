//go:build interop

package interop

import (
	"os"
	"slices"
	"strings"
	"testing"

	"toolctl/internal/testkit"
)

// signingIn is the real everything server, behind a script that first notes its token in the home.
const signingIn = `#!/bin/sh
echo "$GITHUB_TOKEN" >"$HOME/account-$1"
exec mcp-server-everything
`

// The agents' own commands make a home in which github is a work account in one project and a personal one elsewhere.
func TestEachFolderKeepsItsAccount(t *testing.T) {
	t.Parallel()
	const work, personal = "work-5d41402abc4b", "personal-7d793037a076"
	home := NewHome(t, bin)
	elsewhere := *home
	elsewhere.Project = home.Path("play")
	check(t, home.WriteFiles([]testkit.File{{Name: "server", Content: signingIn}, {Name: "play/notes.txt"}, {Name: ".codex/config.toml"}}))
	server := home.Path("server")
	check(t, os.Chmod(server, 0o755))
	runAgent(t, home, "claude", "mcp", "add", "github", "-e", "GITHUB_TOKEN="+work, "--", server, "github")
	runAgent(t, home, "codex", "mcp", "add", "github", "--env", "GITHUB_TOKEN="+personal, "--", server, "github")
	check(t, home.Write(".cursor/mcp.json",
		`{"mcpServers": {"gh-work": {"command": "`+server+`", "args": ["gh-work"], "env": {"GITHUB_TOKEN": "`+work+`"}}}}`))

	wantAccount := func(folder *testkit.Home, agent, want string) {
		t.Helper()
		_ = os.Remove(home.Path("account-github"))
		check(t, os.RemoveAll(home.Path(".cache/toolctl"))) // so that a launcher starts the server without a call
		if connected := Connected(t, folder, agent); !slices.Contains(connected, "github") {
			t.Fatalf("%s connects to %q", agent, connected)
		}
		if got := strings.TrimSpace(readIfPresent(t, home, "account-github")); got != want {
			t.Errorf("in %s, %s's github has %q, want %q", folder.Project, agent, got, want)
		}
	}
	wantAccount(home, "claude", work)
	wantAccount(home, "codex", personal)

	toolctl(t, home, "", "import", "--yes")
	toolctl(t, home, "", "doctor")
	toolctl(t, home, "", "export", "--all", "--yes")

	wantAccount(home, "claude", work)
	wantAccount(home, "codex", personal)
	wantAccount(&elsewhere, "claude", personal)
	if strings.Contains(readIfPresent(t, home, ".codex/config.toml"), personal) {
		t.Error("Codex's file still holds the token")
	}
}
