package secrets

import (
	"slices"
	"strings"
)

// isPlaceholder reports whether the value asks the reader for a credential. One with a random run in it never does.
func isPlaceholder(name, value string) bool {
	const longest = 200
	switch {
	case len(value) > longest:
		return false
	case value[0] == '<' && value[len(value)-1] == '>':
		return !isMixed(value[1 : len(value)-1])
	case isCounting(value):
		return true
	case hasRandomRun(value), slices.ContainsFunc(runsOf(value), isLongWithDigit):
		return false
	}
	return asksReader(value) || isBlotted(value) || isBracketed(value) || onlyNamesCredential(name, value)
}

// isMixed matches a generated password: no blank, but digits and signs that no name has.
func isMixed(text string) bool {
	return !strings.Contains(text, " ") && strings.ContainsFunc(text, isDigit) && strings.ContainsAny(text, "!#$%&*+=?^~")
}

// isCounting matches a made-up key that counts up, as in sk-1234567890abcdef.
func isCounting(value string) bool {
	const counting = "1234567890abcdefghijklmnopqrstuvwxyz"
	runs := runsOf(strings.ToLower(value))
	if len(runs) < 2 || !isOrdinaryWords(strings.Join(runs[:len(runs)-1], "-")) {
		return false
	}
	last := runs[len(runs)-1]
	return len(last) >= shortestRandomRun && last == counting[:min(len(last), len(counting))]
}

func isLongWithDigit(run string) bool {
	return len(run) >= shortestRandomRun && strings.ContainsFunc(run, isDigit)
}

// asksReader matches words that address the reader, as in YOUR_API_KEY or key-goes-here.
func asksReader(value string) bool {
	words := splitWords(value)
	for i, word := range words {
		switch word {
		case "your", "yours", "placeholder", "changeme", "replaceme", "redacted", "todo", "tbd":
			return true
		case "here", "me", "aqui", "ici", "hier":
			if i > 0 && i == len(words)-1 {
				return true
			}
		case "replace", "insert", "enter", "paste", "put":
			if i == 0 && len(words) > 1 {
				return true
			}
		}
		if rest, found := strings.CutPrefix(word, "your"); found && isCredentialWord(rest) {
			return true
		}
	}
	// The same, in Chinese, Japanese and Korean.
	return slices.ContainsFunc([]string{"你的", "您的", "あなたの", "ここに", "여기에"}, func(word string) bool { return strings.Contains(value, word) })
}

// isBlotted matches a credential that was struck out or cut short, as in ghp_xxxx or sk-...
func isBlotted(value string) bool {
	lower := strings.ToLower(value)
	return strings.Trim(lower, "*.…x-_") == "" && len(value) > 2 ||
		slices.ContainsFunc([]string{"xxxx", "-xxx", "_xxx", "***", "...", "…"}, func(blot string) bool { return strings.Contains(lower, blot) })
}

// isBracketed matches words in brackets, as in [api key], {TOKEN} or sk-<key>.
func isBracketed(value string) bool {
	for _, pair := range [...][2]string{{"[", "]"}, {"{", "}"}, {"__", "__"}} {
		if inner, found := between(value, pair[0], pair[1]); found && inner != "" && isOrdinaryWords(inner) {
			return true
		}
	}
	_, rest, _ := strings.Cut(value, "<")
	inner, _, closed := strings.Cut(rest, ">")
	return closed && len(inner) > 2 && isOrdinaryWords(inner)
}

// onlyNamesCredential matches a value that says what belongs there, as in API_KEY or access-token.
func onlyNamesCredential(name, value string) bool {
	if !isOrdinaryWords(value) {
		return false
	}
	if isUpperName(value) {
		return mayNameCredential(value) || value == "VALUE" || value == "NAME" || value == name
	}
	words := splitWords(value)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !isCredentialWord(word) })
}

func isCredentialWord(word string) bool {
	switch word {
	case "api", "key", "apikey", "token", "apitoken", "personal", "access", "accesstoken", "password", "pass", "pat":
		return true
	}
	return false
}

// ownLabel gives "api-key" for a value such as YOUR_API_KEY_HERE, which says by itself that a credential belongs there.
// It is empty for any other value.
func ownLabel(value string) string {
	inner, isBracketed := between(value, "<", ">")
	if strings.ContainsAny(inner, "/:=") || strings.HasPrefix(value, "-") || !isOrdinaryWords(inner) || !isBracketed && !asksReader(inner) {
		return ""
	}
	words := slices.DeleteFunc(splitWords(inner), func(word string) bool { return word == "your" || word == "here" })
	if label := strings.Join(words, "-"); IsCredentialName(label) {
		return label
	}
	return ""
}
