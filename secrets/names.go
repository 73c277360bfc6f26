package secrets

import (
	"slices"
	"strings"

	"toolctl/registry"
)

// IsCredentialName reports whether a variable, header, flag or key of this name holds a credential itself.
// Names of settings about a credential, such as TOKEN_FILE, MAX_TOKENS or AUTH_MODE, do not.
func IsCredentialName(name string) bool {
	words := splitWords(name)
	if len(words) == 0 || name == "PWD" {
		return false
	}
	last, previous := words[len(words)-1], ""
	if len(words) > 1 {
		previous = words[len(words)-2]
	}
	switch {
	case last == "id":
		return previous == "secret" || previous == "key" && slices.Contains(words, "access")
	case last == "header":
		return previous == "auth" || previous == "authorization"
	case namesSetting(last), previous != "" && namesSwitch(words[0]):
		return false
	case last == "auth", last == "pwd", last == "jwt", last == "bearer", last == "creds", last == "cookie", last == "authorization":
		return true
	case last == "pass", last == "pat", last == "pw", last == "secrets":
		return previous != ""
	}
	previous = ""
	for i, word := range words {
		if namesCredential(previous, word, i == len(words)-1) {
			return true
		}
		previous = word
	}
	return false
}

func namesCredential(previous, word string, last bool) bool {
	switch word {
	case "key", "keys", "tokens":
		switch previous {
		case "api", "access", "secret", "private", "auth", "bearer":
			return true
		case "", "public", "pub", "primary", "foreign", "sort", "partition", "cache", "project", "space", "issue", "object",
			"row", "idempotency", "routing", "host", "config", "env", "unknown", "duplicate", "websocket",
			"tag", "label", "field", "column", "index", "lookup", "group", "flag", "metadata":
			return false
		}
		return word == "key" && last
	case "token":
		switch previous {
		case "progress", "page", "next", "continuation", "done", "result", "unexpected":
			return false
		}
	}
	for _, stem := range [...]string{"token", "secret", "password", "passwords", "passwd", "passphrase", "credential", "credentials", "apikey", "accesskey", "secretkey", "privatekey", "authkey"} {
		if strings.HasSuffix(word, stem) {
			return true
		}
	}
	return false
}

// isVagueName reports whether a name may stand for a credential or for a setting, so that the value must decide.
func isVagueName(name string) bool {
	words := splitWords(name)
	if len(words) == 0 {
		return false
	}
	switch last := words[len(words)-1]; {
	case len(words) == 1:
		return last == "key" || last == "pat" || last == "auth"
	case last != "key":
		return false
	}
	switch words[len(words)-2] {
	case "api", "access", "secret", "private", "auth", "bearer", "license", "encryption", "signing", "master", "admin",
		"app", "client", "session", "account", "subscription", "service", "role", "x":
		return false
	}
	return true
}

// mayNameCredential is IsCredentialName for a name whose value is at hand, which also admits a bare KEY or --key.
func mayNameCredential(name string) bool {
	return IsCredentialName(name) || isVagueName(name) && len(splitWords(name)) == 1
}

// namesSetting lists last words that say where a credential is or how it is handled.
func namesSetting(word string) bool {
	switch word {
	case "file", "files", "filename", "path", "dir", "directory", "folder", "url", "uri", "endpoint", "host", "port", "sock", "socket",
		"name", "names", "env", "var", "vars", "variable", "ref", "arn", "command", "cmd", "helper", "stdin", "prompt",
		"mode", "type", "method", "methods", "provider", "store", "storage", "backend", "source", "format", "scope", "scopes", "prefix",
		"limit", "count", "length", "size", "budget", "usage", "ttl", "timeout", "expiry", "expires", "expiration", "lifetime", "at", "ms", "seconds",
		"enabled", "disabled", "required", "supported":
		return true
	}
	return false
}

// namesSwitch lists first words that make a name a switch or a number.
func namesSwitch(word string) bool {
	switch word {
	case "max", "min", "num", "no", "use", "skip", "enable", "disable", "require", "requires", "has", "is", "show", "ask", "missing":
		return true
	}
	return false
}

func isFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ")
}

// precedesCredential reports whether the argument after this one is a credential. A flag that says what to do
// with one takes no value. Verbs that also name kinds of credential (refresh, verify, store) are not listed.
func precedesCredential(word string) bool {
	if !isFlag(word) || !mayNameCredential(word) {
		return false
	}
	switch splitWords(word)[0] {
	case "print", "dump", "display", "reveal", "hide", "mask", "redact", "omit", "without", "allow", "ignore", "prompt",
		"generate", "regenerate", "rotate", "clear", "forget":
		return false
	}
	return true
}

// splitWords splits snake, kebab and camel case into lower-case words, without digits.
func splitWords(name string) []string {
	var words []string
	for at := 0; at < len(name); at++ {
		if !isLetter(name[at]) {
			continue
		}
		start := at
		for at+1 < len(name) && isLetter(name[at+1]) && (isUpper(name[at]) || !isUpper(name[at+1])) {
			at++
		}
		words = append(words, strings.ToLower(name[start:at+1]))
	}
	return words
}

func isUpperName(name string) bool {
	return registry.IsVariableName(name) && name == strings.ToUpper(name)
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isUpper(c) || 'a' <= c && c <= 'z' }
func isWordByte(c byte) bool {
	return isLetter(c) || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.'
}
