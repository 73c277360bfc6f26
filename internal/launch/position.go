package launch

import (
	"slices"
	"strings"

	"toolctl/internal/cmdline"
)

// role is what a word is to its command.
type role int

const (
	// argument is a server's own business, even if it is spelled like a runner.
	argument role = iota
	// likelyProgram looks like a command that an unknown program starts. It is judged, but never rewritten.
	likelyProgram
	// program is the first word, or the command of a known wrapper.
	program
)

// wrapper is a program that starts the rest of its line. Its lists are separated by spaces.
type wrapper struct {
	programs string
	// verbs are its subcommands, and valued its options that take a value.
	verbs, valued string
	// operands counts the words of its own before the command, such as the duration of timeout.
	operands int
	// needsSeparator says that the command follows a --.
	needsSeparator bool
}

var wrappers = []wrapper{
	{programs: "if then elif else while until do ! { command call nohup setsid busybox cross-env"},
	{programs: "exec", valued: "-a"},
	{programs: "env", valued: "-u --unset -C --chdir"},
	{programs: "sudo doas", valued: "-u --user -g --group"},
	{programs: "nice ionice", valued: "-n -c --adjustment"},
	{programs: "time", valued: "-f --format -o --output"},
	{programs: "stdbuf", valued: "-i -o -e"},
	{programs: "timeout", valued: "-s --signal -k --kill-after", operands: 1},
	{programs: "direnv", verbs: "exec", operands: 1},
	{programs: "asdf", verbs: "exec"},
	{programs: "op dotenv dotenvx mise fnm doppler infisical aws-vault bws chamber", needsSeparator: true},
}

const (
	// commandRunners are the runners whose first operand is a command, and not a script.
	commandRunners = "npx pnpx pnx bunx npm pnpm yarn bun uvx uv pipx poetry pdm pipenv hatch pixi rye"
	// commandMarkers are the words after which a program of any name is likely to expect a command.
	commandMarkers = "-- && || & -c --call --cmd --command --exec --run --stdio"
)

// roles tells the programs among the words from their arguments. first is the role of the first word.
func roles(words cmdline.Command, first role) []role {
	all := make([]role, len(words))
	latest := 0
	for i := range words {
		if i == 0 {
			all[i] = first
		} else if all[i] == argument && looksWrapped(words[latest:], i-latest) {
			all[i] = likelyProgram
		}
		if all[i] == argument {
			continue
		}
		if all[i] == program {
			latest = i
		}
		if distance := wrappedCommand(words[i:]); distance > 0 && i+distance < len(words) {
			all[i+distance] = max(all[i+distance], all[i])
		}
	}
	return all
}

// wrappedCommand returns the index of the command or script that the first word is known to start, or 0.
func wrappedCommand(words cmdline.Command) int {
	name := cmdline.Program(words[0].Text)
	if words[0].Depth > 0 && isAssignment(words[0]) {
		return 1
	}
	if isListed("sh bash zsh dash ash ksh fish cmd pwsh powershell", name) {
		if scripts := words.Scripts(); len(scripts) > 0 {
			return slices.Index(words, scripts[0].Word)
		}
	}
	if named := runnersNamed(words[0].Text); len(named) > 0 && isListed(commandRunners, name) {
		return len(words) - len(named[0].read(words).operands)
	}
	for _, w := range wrappers {
		if isListed(w.programs, name) {
			return w.command(words)
		}
	}
	return 0
}

func (w wrapper) command(words cmdline.Command) int {
	if w.needsSeparator {
		return 1 + slices.IndexFunc(words, func(word cmdline.Word) bool { return word.Text == "--" })
	}
	operands := w.operands
	for i := 1; i < len(words); i++ {
		switch word := words[i]; {
		case isListed(w.valued, word.Text):
			i++
		case isOption(word) || isAssignment(word) || isListed(w.verbs, word.Text):
		case operands > 0:
			operands--
		default:
			return i
		}
	}
	return 0
}

// looksWrapped reports whether the word at i stands where the first word would take a command.
func looksWrapped(words cmdline.Command, i int) bool {
	// The command may be one word, as in --stdio "npx -y notes".
	line := strings.Fields(words[i].Text)
	if i+1 < len(words) {
		line = append(line, words[i+1].Text)
	}
	if len(line) < 2 || isOption(words[i]) {
		return false
	}
	next := line[1]
	switch {
	case i == 1 && isListed("sh bash", words[i].Text): // the $0 that follows a script
		return false
	case isListed(commandMarkers, words[i-1].Text) || isListed("-y --yes", next):
		return true
	case isOption(words[i-1]): // its value, as in --lang python -m fast
		return false
	case !slices.ContainsFunc(words[1:i], isOption):
		return true
	}
	// After an option's value, a list such as --allow git npx make goes on with bare names, and a command does not.
	return !strings.HasPrefix(next, "--") && strings.ContainsAny(next, "-@/.") || isListed("run exec dlx x", next)
}

func isOption(word cmdline.Word) bool { return strings.HasPrefix(word.Text, "-") }

func isAssignment(word cmdline.Word) bool {
	name, _, found := strings.Cut(word.Text, "=")
	return found && !strings.ContainsAny(name, ` /\`)
}
