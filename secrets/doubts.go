package secrets

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolctl/internal/cmdline"
	"toolctl/registry"
)

// DoubtKind says what is doubtful about a value. It is also doctor's cause.
type DoubtKind string

// The kinds of doubt.
const (
	// Unexpanded is an expression, such as $(command), that reaches the server as text.
	Unexpanded DoubtKind = "unexpanded"
	// Unfilled is a placeholder for something other than a credential, such as /path/to/project.
	Unfilled DoubtKind = "placeholder"
	// InArguments is a secret on a command line.
	InArguments DoubtKind = "secret-in-arguments"
	// InFallback is a credential after the :- of a variable, where no reference can stand.
	InFallback DoubtKind = "plaintext-credential"
	// LooksRandom is text that may be a credential, or may be an id.
	LooksRandom DoubtKind = "looks-random"
)

// Doubt is something in an entry that is valid, and is rarely what was meant. Its texts quote no value.
type Doubt struct {
	Kind         DoubtKind
	Summary, Fix string
}

// Doubts examines an entry's values.
func Doubts(entry *registry.Entry) (doubts []Doubt) {
	eachLiteral(entry, func(field registry.Field, text string) {
		place := placeOf(field)
		if what, fix := unexpandedIn(entry, field, text); what != "" {
			doubts = append(doubts, Doubt{Unexpanded, fmt.Sprintf("%s has %s, which nothing expands", place, what), fix})
		} else if isUnfilled(text) {
			doubts = append(doubts, Doubt{Unfilled, place + " looks like a placeholder", "put in your own value with toolctl edit"})
		} else if looksLikeCredential(field, text) {
			fix := "if it is a credential, store it with toolctl secret set NAME and write ${secret:NAME} in its place"
			doubts = append(doubts, Doubt{LooksRandom, place + " looks random", fix})
		}
	})
	for _, name := range (&registry.Entry{Args: entry.Args}).References(registry.SecretRef) {
		summary := fmt.Sprintf("the secret %s is in its arguments, where every account on this machine can read it with ps", name)
		doubts = append(doubts, Doubt{InArguments, summary, "if the server also takes it from a variable, move it to env"})
	}
	return slices.Compact(append(doubts, fallbackDoubts(entry)...))
}

func fallbackDoubts(entry *registry.Entry) (doubts []Doubt) {
	isCredential := func(found finding) bool { return found.verdict == Credential }
	entry.Rewrite(func(field registry.Field, value string) string {
		parts, _ := registry.ParseTemplate(value) // a bad reference is for validation to report
		for _, part := range parts {
			// A short default, such as a local database's password, is meant to be seen.
			if hasRandomRun(part.Fallback) && slices.ContainsFunc(findingsOf(part.Text, part.Fallback), isCredential) {
				summary := fmt.Sprintf("%s has a credential as the default of %s", placeOf(field), part.Text)
				doubts = append(doubts, Doubt{InFallback, summary, "store it with toolctl secret set NAME, and write ${secret:NAME} in the variable's place"})
			}
		}
		return value
	})
	return doubts
}

func placeOf(field registry.Field) string {
	switch {
	case field.Key == "args":
		return fmt.Sprintf("argument %d", field.Index+1)
	case field.Name != "":
		return field.Key + "." + field.Name
	}
	return field.Key
}

// variablePattern matches a variable in the syntax of a shell, of Windows or of an agent. One group has its name.
var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:(?:process\.)?env[:.])?([A-Za-z_]\w*)[^}]*\}|\{env:(\w+)\}|\$env:(\w+)|(?:^|[^\w$])\$([A-Z_][A-Z0-9_]+)\b|%([A-Z][A-Z0-9_]{2,})%`)
})

// unexpandedIn names the first expression in the text, and the way to say it. Both are empty if there is none.
func unexpandedIn(entry *registry.Entry, field registry.Field, text string) (what, fix string) {
	const storeIt = "pipe its output to toolctl secret set NAME, and write ${secret:NAME} in its place"
	if field.Key == "args" && runsShell(entry) {
		return "", ""
	}
	_, isQuotedCommand := between(text, "`", "`")
	isPathField := field.Key == "command" || field.Key == "cwd" // there toolctl expands ~ itself
	switch {
	case strings.Contains(text, "$("), isQuotedCommand:
		return "a shell command", storeIt
	case strings.Contains(text, "$secret:"):
		return "a reference without its braces", "write ${secret:NAME}"
	case strings.HasPrefix(text, "op://") && cmdline.Program(entry.Command) != "op":
		return "a 1Password reference", "run op read on it, " + storeIt
	case !isPathField && (text == "~" || strings.HasPrefix(text, "~/") || strings.Contains(text, "=~/")):
		return "a ~ for the home folder", "unless the server expands it by itself, write ${env:HOME} in its place"
	case strings.HasPrefix(text, "{{") && strings.HasSuffix(text, "}}"):
		return "a template", "put in the value, or write ${secret:NAME} in its place"
	case !strings.ContainsAny(text, "$%{"):
		return "", ""
	}
	for _, groups := range variablePattern().FindAllStringSubmatch(text, -1) {
		if name := strings.Join(groups[1:], ""); !programExpands(entry, field, name) {
			return "the variable " + name, "write ${env:" + name + "} in its place"
		}
	}
	return "", ""
}

// programExpands reports whether the entry's own program puts the variable into the field, as a shell or mcp-remote does.
func programExpands(entry *registry.Entry, field registry.Field, variable string) bool {
	_, isOwn := entry.Env[variable]
	_, isBridge := BridgedURL(entry)
	return field.Key == "args" && (isOwn || isBridge || runsShell(entry))
}

func runsShell(entry *registry.Entry) bool {
	return len(cmdline.New(append([]string{entry.Command}, entry.Args...)).Scripts()) > 0
}

// BridgedURL is the address that an entry reaches through the program mcp-remote, if it does.
func BridgedURL(entry *registry.Entry) (url string, found bool) {
	words := append([]string{entry.Command}, entry.Args...)
	bridge := slices.IndexFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(cmdline.Program(word), "@")
		return name == "mcp-remote"
	})
	if bridge < 0 {
		return "", false
	}
	for _, word := range words[bridge:] {
		if hasAnyPrefix(word, "https://", "http://") {
			return word, true
		}
	}
	return "", true
}

func isUnfilled(text string) bool {
	lower := strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	return strings.Contains(lower, "path/to/") || slices.Contains(splitWords(text), "your") || strings.Contains(text, "<") && isBracketed(text)
}

// looksLikeCredential passes over what is known to be a digest or a commit, and values that are named as ids.
func looksLikeCredential(field registry.Field, text string) bool {
	words := splitWords(field.Name)
	if len(words) > 0 && words[len(words)-1] == "id" || field.Key == "command" || field.Key == "cwd" || isPath(text) {
		return false
	}
	if strings.Contains(text, "sha256") || hasAnyPrefix(text, "git+", "github:") {
		return false
	}
	return slices.ContainsFunc(strings.FieldsFunc(text, endsValue), func(word string) bool {
		return len(word) >= shortestKey && hasRandomRun(word)
	})
}
