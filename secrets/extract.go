package secrets

import (
	"slices"
	"strconv"
	"strings"

	"toolctl/registry"
)

// Extract moves the literal credentials in an entry's command, env, headers, url, args and oauth out of it, and
// leaves ${secret:NAME} in their place. It returns the values by name, for the caller to store.
// taken, which may be nil, reports that a name already holds another value; the name then gets a suffix.
func Extract(entry *registry.Entry, taken func(name, value string) bool) map[string]string {
	values := map[string]string{}
	args := slices.Clone(entry.Args)
	referenced := map[string]bool{}
	for _, name := range entry.References(registry.SecretRef) {
		referenced[name] = true
	}
	// Each label remembers its values and its next suffix, so that many credentials under one do not cost their square.
	named, suffix := map[[2]string]string{}, map[string]int{}
	reserve := func(label, value string) string {
		base := secretName(entry.Name, label)
		key := [2]string{base, value}
		for named[key] == "" {
			name := base
			if suffix[base]++; suffix[base] > 1 {
				name += "-" + strconv.Itoa(suffix[base])
			}
			if held, used := values[name]; used && held == value || !used && !referenced[name] && (taken == nil || !taken(name, value)) {
				values[name], named[key] = value, name
			}
		}
		return named[key]
	}
	entry.Rewrite(func(field registry.Field, value string) string {
		// A command is a path, unless a whole line was pasted there.
		if field.Key == "cwd" || field.Key == "command" && !strings.ContainsAny(value, ` ="`) {
			return value
		}
		label := field.Name
		if field.Key == "args" && field.Index > 0 && precedesCredential(args[field.Index-1]) && !strings.HasPrefix(value, "-") {
			label = args[field.Index-1]
		}
		return replaceLiterals(value, credentialsOf(label, value), reserve)
	})
	return values
}

func credentialsOf(label, value string) []finding {
	if IsCredentialName(label) {
		if start, end, found := credentialIn(value); found {
			return []finding{{start, end, label}}
		}
	}
	// Unlike in running text, here such a value ends only where the argument does.
	if name, rest, cut := strings.Cut(value, "="); cut && (isFlag(name) || isUpperName(name)) && IsCredentialName(name) {
		if start, _, found := credentialIn(rest); found {
			return []finding{{len(name) + 1 + start, len(value), name}}
		}
	}
	found := scan(value)
	for i := range found {
		if label != "" && found[i].label == "token" {
			found[i].label = label
		}
	}
	return found
}

// replaceLiterals puts a reference in place of each finding that is plain text in the value's template.
func replaceLiterals(value string, found []finding, reserve func(label, value string) string) string {
	if _, err := registry.ParseTemplate(value); err != nil {
		return value
	}
	var result strings.Builder
	done := 0
	for _, f := range found {
		// A $ before the reference would escape it, so it goes into the secret.
		for f.start > done && value[f.start-1] == '$' {
			f.start--
		}
		parts, err := registry.ParseTemplate(value[f.start:f.end])
		splitsEscape := value[f.end-1] == '$' && strings.HasPrefix(strings.TrimLeft(value[f.end:], "$"), "{")
		if err != nil || len(parts) != 1 || parts[0].Kind != registry.Literal || splitsEscape {
			continue
		}
		result.WriteString(value[done:f.start])
		result.WriteString(registry.Template{{Kind: registry.SecretRef, Text: reserve(f.label, parts[0].Text)}}.String())
		done = f.end
	}
	return result.String() + value[done:]
}

// secretName joins the server's name and the label without saying a word twice.
func secretName(server, label string) string {
	words := strings.Split(registry.SafeName(server), "-")
	own := len(words)
	for word := range strings.SplitSeq(registry.SafeName(label), "-") {
		if word == "authorization" {
			word = "token"
		}
		if word != "x" && !slices.Contains(words[:own], word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, "-")
}
