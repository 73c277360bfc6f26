package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"toolctl/plugins"
	"toolctl/plugins/remote"
	"toolctl/registry"
	"toolctl/secrets"
)

// commandNotFound is the exit code of a shell, or of env, that did not find a program.
const commandNotFound = 127

type patterns struct{ word, variable, lack, program, library, network *regexp.Regexp }

var clues = sync.OnceValue(func() patterns {
	return patterns{
		word:     regexp.MustCompile(`\w+`),
		variable: regexp.MustCompile(`^[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$`),
		lack: regexp.MustCompile(`(?i)\b(required|requires|missing|not (been )?(set|defined|provided|configured|present)|unset|undefined|unbound|` +
			`must (be )?(set|provided?|defined?)|please (set|provide)|is empty|KeyError)\b|variable.*not found`),
		program: regexp.MustCompile(`command not found: (\S+)|([^\s:]+): (?:command )?not found$|env: ['‘"]?([^\s'’"]+)['’"]?: No such file|` +
			`'([^']+)' is not recognized as an internal|spawn (\S+) ENOENT|([^\s:]+): bad interpreter`),
		library: regexp.MustCompile(`No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)'|loading shared libraries: ([^\s:]+)`),
		network: regexp.MustCompile(`(?i)\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|could not resolve host|dns error|failure in name resolution|network is unreachable)\b`),
	}
})

// said returns what the server said, the latest first.
func (c *check) said(fault *plugins.Fault) []string {
	lines := append([]string{c.evidence.FirstNoise}, c.evidence.Stderr...)
	if fault != nil {
		lines = append(lines, fault.Detail)
	}
	for i, line := range lines {
		lines[i] = strings.TrimSpace(ansi.Strip(c.redact(line)))
	}
	slices.Reverse(lines)
	return lines
}

// rootCause looks in what a failed server said for the reason behind the fault.
func (c *check) rootCause(fault *plugins.Fault) (Concern, bool) {
	lines := c.said(fault)
	if finding, found := c.withheldIn(lines); found {
		return finding, true
	}
	if strings.HasPrefix(strings.ToLower(c.evidence.FirstNoise), "content-length:") && c.entry.Kind == registry.MCP {
		return Concern{Cause: remote.CauseWrongTransport, Summary: "it answers like a language server",
			Fix: fmt.Sprintf("if it is one, add it again with toolctl add %s --force --lsp --language ID -- COMMAND", c.entry.Name)}, true
	}
	if fault.Cause == plugins.CauseExited {
		// Other servers, too, write "x: not found" about things that are no programs.
		if name := firstCapture(clues().program, lines); name != "" && (fault.ExitCode == commandNotFound || !strings.Contains(strings.Join(lines, "\n"), name+": not found")) {
			return Concern{Cause: plugins.CauseInterpreterMissing, Summary: fmt.Sprintf("it needs the program %s, which was not found", name),
				Fix: fmt.Sprintf("install %s, or add its folder to PATH in the server's env", name)}, true
		}
		if name := firstCapture(clues().library, lines); name != "" {
			return Concern{Cause: CauseDependencyMissing, Summary: fmt.Sprintf("it needs %s, which was not found", name),
				Fix: "install the server and its dependencies again, and check the paths in its args"}, true
		}
	}
	if name := c.missingVariable(lines); name != "" {
		fix := fmt.Sprintf("run toolctl edit and add %s to the server's env", name)
		if secrets.IsCredentialName(name) {
			fix = fmt.Sprintf(`run toolctl secret set %s, then toolctl edit and add %[1]s = "${secret:%[1]s}" to the server's env`, name)
		}
		return Concern{Cause: CauseVariableMissing, Summary: fmt.Sprintf("it asks for the variable %s, which is not set", name), Fix: fix}, true
	}
	if fault.Cause == plugins.CauseExited && fault.ExitCode == commandNotFound {
		return Concern{Cause: plugins.CauseInterpreterMissing, Summary: "a program that it needs was not found", Fix: fault.Fix}, true
	}
	// This comes last, since servers also log a failed update check and go on.
	if sign := firstCapture(clues().network, lines); sign != "" {
		return Concern{Cause: remote.CauseUnreachable, Summary: "it could not reach the network (" + sign + ")",
			Fix: "check your connection, and any VPN or proxy; a package runner such as npx needs them for its download"}, true
	}
	return Concern{}, false
}

func (c *check) withheldIn(lines []string) (Concern, bool) {
	for _, line := range lines {
		for _, name := range c.prepared.Withheld {
			if strings.Contains(line, name) && slices.Contains(clues().word.FindAllString(line, -1), name) {
				return Concern{
					Cause:   CauseVariableWithheld,
					Summary: fmt.Sprintf("it mentions %s, which toolctl withheld", name),
					Detail:  name + " is set here, but is named like a credential, so a server gets it only if its entry asks for it",
					Fix:     fmt.Sprintf("run toolctl edit and add pass_env = [%q] to the server", name),
				}, true
			}
		}
	}
	return Concern{}, false
}

// missingVariable finds a variable that a line says is lacking, and that the server indeed did not get.
func (c *check) missingVariable(lines []string) string {
	for _, line := range lines {
		if !clues().lack.MatchString(line) {
			continue
		}
		for _, word := range clues().word.FindAllString(line, -1) {
			isErrorCode := strings.HasPrefix(word, "ERR_") || strings.HasSuffix(word, "_ERROR") || clues().lack.MatchString(strings.ReplaceAll(word, "_", " "))
			if clues().variable.MatchString(word) && !isErrorCode && c.variable(word) == "" {
				return word
			}
		}
	}
	return ""
}

// variable returns the value that the server got.
func (c *check) variable(name string) string {
	for _, pair := range c.prepared.Env {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func firstCapture(pattern *regexp.Regexp, lines []string) string {
	for _, line := range lines {
		if groups := pattern.FindStringSubmatch(line); groups != nil {
			return strings.Join(groups[1:], "") // only one alternative matched
		}
	}
	return ""
}
