//go:build interop

package main

import (
	"fmt"
	"strings"
	"testing"

	"toolctl/internal/testkit"
)

// repeated joins count copies of a pattern, each with its number in place of NUMBER.
func repeated(pattern string, count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(pattern, "NUMBER", fmt.Sprint(i)))
	}
	return text.String()
}

// The race detector cannot run in so little address space, so this builds the program: as it is released, and as
// go install does, which links the C library.
func TestLargeFilesWorkOrAreRefusedInTwoGigabytes(t *testing.T) {
	const (
		codex    = ".codex/config.toml"
		goose    = ".config/goose/config.yaml"
		claude   = ".claude.json"
		registry = ".config/toolctl/registry.toml"
		project  = "[projects.\"/home/user/work/NUMBER\"]\ntrust_level = \"trusted\"\n"
		server   = "[mcp.sNUMBER]\ncommand = \"x\"\nargs = [\"-y\", \"pNUMBER\"]\nenv = { A = \"1\", B = \"2\" }\n"
		tooMany  = "over 200000 keys and list elements"
	)
	history := `"/work/NUMBER": {"history": [` + repeated(`{"display": "`+strings.Repeat("x", 200)+`"},`, 100) + `{}]},`
	longProject := strings.Replace(project, "work/", strings.Repeat("x", 200), 1)
	longItem := "  - " + strings.Repeat("x", 35) + "NUMBER\n"
	released, installed := t.TempDir(), t.TempDir()
	noError(t, testkit.BuildRelease(released, "toolctl/cmd/toolctl"))
	t.Setenv("CGO_ENABLED", "1")
	noError(t, testkit.Build(installed, "toolctl/cmd/toolctl"))
	for name, tc := range map[string]struct {
		file, head, pattern string
		count               int
		tail, line, refusal string
	}{
		"many projects":     {codex, "", project, 66_000, "", "export codex", ""},
		"long paths":        {codex, "", longProject, 66_000, "", "export codex", ""},
		"long YAML list":    {".continue/config.yaml", "name: x\nrules:\n", longItem, 180_000, "", "export continue", ""},
		"too many projects": {codex, "", project, 250_000, "", "export codex", tooMany},
		"deep tables":       {codex, "", "[NUMBER.a.a.a.a.a.a.a]\n", 24_900, "", "export codex", ""},
		"dense YAML":        {goose, "", "kNUMBER: 1\n", 199_000, "", "export goose", ""},
		"too dense YAML":    {goose, "a:\n", "-\n", 4_000_000, "", "export goose", tooMany},
		"too dense snippet": {"project/s.yaml", "a:\n", "-\n", 4_000_000, "", "import s.yaml", tooMany},
		"long history":      {claude, `{"projects": {`, history, 5_500, `"/": {}}}`, "export claude", ""},
		"history as a file": {claude, `{"projects": {`, history, 5_500,
			`"/": {}}, "mcpServers": {"a": {"command": "a"}}}`, "import ../.claude.json", ""},
		"many JSON projects": {claude, `{"projects": {`, `"/work/NUMBER": {"a": [], "mcpServers": {}, "b": 1, "c": 2},`,
			199_000, `"/": {}}}`, "export claude", ""},
		"too wide JSON": {claude, "{", `"NUMBER": 1,`, 3_000_000, `"z": 1}`, "export claude", tooMany},
		"too many to import": {claude, `{"mcpServers": {`, `"sNUMBER": {"command": "x"},`, 150_000, `"z": {}}}`,
			"import ../.claude.json", "over 30000 servers"},
		"many servers":       {registry, "", server, 10_000, "", "export claude gemini cursor", ""},
		"many for Codex":     {registry, "", server, 8_000, "", "export codex", ""},
		"too many to export": {registry, "", server, 10_001, "", "export claude codex cursor", "the limit is 30000"},
		"too large registry": {registry, "", server, 150_000, "", "list", tooMany},
	} {
		for build, bin := range map[string]string{"released": released, "installed": installed} {
			t.Run(name+"/"+build, func(t *testing.T) {
				home, err := testkit.NewHome(t.TempDir(), bin)
				noError(t, err)
				noError(t, home.Write(registry, repeated(server, 1)))
				noError(t, home.Write(tc.file, tc.head+repeated(tc.pattern, tc.count)+tc.tail))
				output, err := home.Run("", "sh", "-c", "ulimit -v 2000000 && exec toolctl "+tc.line)
				if (err == nil) != (tc.refusal == "") || !strings.Contains(output, tc.refusal) {
					t.Errorf("want the refusal %q; failed: %t\n%.600s", tc.refusal, err != nil, output)
				}
			})
		}
	}
}
