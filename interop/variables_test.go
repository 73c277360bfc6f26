//go:build interop

package interop

import "testing"

// Both agents withhold a variable that looks like a credential, unless the entry in their file names it.
func TestAgentsHandOnAVariableThatDockerNames(t *testing.T) {
	for _, mode := range []string{"auto", "launcher"} {
		for _, agent := range []string{"codex", "gemini"} {
			t.Run(agent+" "+mode, func(t *testing.T) {
				home := NewHome(t, bin)
				home.Env = append(home.Env, "X_TOKEN=made-up-value-73")
				writePrograms(t, home.Dir, map[string]string{
					"own/docker": "#!/bin/sh\n[ \"$X_TOKEN\" = made-up-value-73 ] && exec stub-server\n",
				})
				docker := home.Path("own/docker")
				toolctl(t, home, "", "add", "boxed", "--", docker, "run", "-i", "-e", "X_TOKEN", "image")
				toolctl(t, home, "", "export", agent, "--mode", mode)
				wantConnected(t, home, agent, "boxed")
			})
		}
	}
}
