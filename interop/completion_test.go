//go:build interop

package interop

import (
	"strings"
	"testing"
)

func TestShellsComplete(t *testing.T) {
	home := NewHome(t, bin)
	toolctl(t, home, "", "add", "notes", "--", "stub-server")
	const (
		bash = `source <(toolctl completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _toolctl toolctl; echo "${COMPREPLY[@]}"`
		fish = `toolctl completion fish | source; complete -C "$argv"`
		// PowerShell puts the words after -c behind the script's text, where & hands them to the block.
		pwsh = `toolctl completion powershell | Out-String | Invoke-Expression
			& { (TabExpansion2 "$args" "$args".Length).CompletionMatches.CompletionText }`
	)
	for _, test := range []struct{ shell, script, words, want string }{
		{"bash", bash, "bash toolctl show no", "notes"},
		{"bash", bash, "bash toolctl doctor --as = code", "codex"},
		{"bash", bash, "bash toolctl add x --to claude,code", "claude,codex"},
		{"fish", fish, "toolctl show no", "notes"},
		{"fish", fish, "toolctl export code", "codex"},
		{"pwsh", pwsh, "toolctl show no", "notes"},
		{"pwsh", pwsh, "toolctl doctor --as code", "codex"},
	} {
		got, err := home.Run("", test.shell, append([]string{"-c", test.script}, strings.Fields(test.words)...)...)
		check(t, err)
		if strings.TrimSpace(got) != test.want {
			t.Errorf("%s completes %q to %q, want %s", test.shell, test.words, got, test.want)
		}
	}
}
