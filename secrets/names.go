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
			"row", "idempotency", "routing", "host", "config", "env", "unknown", "duplicate", "websocket":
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
	if !isFlag(word) || !IsCredentialName(word) {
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

// credentialIn takes the value of something named like a credential. It returns the part that is secret,
// which leaves out a scheme such as "Bearer ", unless that is a placeholder, a path or a plain setting.
func credentialIn(value string) (start, end int, found bool) {
	start = len(value) - len(strings.TrimLeft(value, " "))
	if scheme, rest, spaced := strings.Cut(value[start:], " "); spaced && isScheme(scheme) {
		start = len(value) - len(strings.TrimLeft(rest, " "))
	}
	secret := strings.TrimSpace(value[start:])
	return start, len(value), secret != "" && !isPlaceholder(secret) && !isPlainWord(secret) && !isPath(secret)
}

func isScheme(word string) bool {
	return slices.ContainsFunc([]string{"bearer", "basic", "token", "apikey", "bot"}, func(scheme string) bool { return strings.EqualFold(word, scheme) })
}

// isPlaceholder reports whether the value stands for a credential, in any agent's or manual's syntax.
func isPlaceholder(value string) bool {
	for at := range len(value) {
		if referenceLength(value, at) > 0 {
			return true
		}
	}
	first, last := value[0], value[len(value)-1]
	switch {
	case first == '$':
		// Any other word is likelier a password that starts with $.
		name := strings.TrimPrefix(value[1:], "env:")
		return strings.HasPrefix(value, "$(") || isUpperName(name) || registry.IsVariableName(name) && IsCredentialName(name)
	case first == '%' && last == '%':
		return isUpperName(strings.Trim(value, "%"))
	}
	return first == '<' && last == '>' || strings.HasPrefix(value, "{{") || strings.Trim(value, "*.…") == "" || strings.EqualFold(value, "[redacted]")
}

func isUpperName(name string) bool {
	return registry.IsVariableName(name) && name == strings.ToUpper(name)
}

// referenceLength measures a ${...}, {env:...} or {file:...} that starts at text[at], or returns 0.
func referenceLength(text string, at int) int {
	const longest = 256
	if text[at] != '$' && text[at] != '{' {
		return 0
	}
	rest := text[at:min(len(text), at+longest)]
	escaped := at > 0 && text[at-1] == '$'
	if escaped || !strings.HasPrefix(rest, "${") && !strings.HasPrefix(rest, "{env:") && !strings.HasPrefix(rest, "{file:") {
		return 0
	}
	if end := strings.IndexAny(rest, "}\"\n"); end > 0 && rest[end] == '}' {
		return end + 1
	}
	return 0
}

// isPlainWord lists values that are a setting, a state or a manual's stand-in.
func isPlainWord(value string) bool {
	switch value {
	case "VALUE", "TOKEN", "KEY", "NAME", "SECRET":
		return true
	}
	if len(value) > len("authorization_code") {
		return false
	}
	switch strings.ToLower(strings.TrimRight(value, ".,;:!)")) {
	case "", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "undefined", "auto", "default", "enabled", "disabled",
		"required", "optional", "oauth", "oauth2", "bearer", "basic", "string", "include", "omit", "authorization_code", "client_credentials",
		"expired", "invalid", "missing", "revoked", "unset", "set", "empty", "ok", "valid", "denied", "rejected", "unauthorized", "forbidden",
		"locked", "unavailable", "unknown", "failed", "error", "stored", "saved", "removed", "refreshed", "present", "absent", "eof":
		return true
	}
	return false
}

// isPath tells a file's name from a base64 value, which may also start with a slash.
func isPath(value string) bool {
	if strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/") || strings.HasPrefix(value[1:], `:\`) {
		return true
	}
	folder, _, nested := strings.Cut(value[1:], "/")
	isFolder := len(folder) > 2 && folder == strings.ToLower(folder) || folder == "Users" || folder == "Library" || folder == "Volumes"
	return value[0] == '/' && nested && isFolder && !strings.ContainsAny(value, "+=")
}

// hasTokenShape recognizes tokens by the prefix that their issuer gives them.
func hasTokenShape(word string) bool {
	const shortest = 20
	switch {
	case len(word) < shortest:
		return false
	case strings.HasPrefix(word, "eyJ"):
		return strings.Count(word, ".") >= 2
	case strings.HasPrefix(word, "AKIA"), strings.HasPrefix(word, "ASIA"):
		return len(word) == shortest && isUpperName(word)
	}
	for _, prefix := range [...]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xapp-", "sk_live_", "sk_test_", "rk_live_", "sk-ant-", "sk-proj-", "AIza", "ya29.", "lin_api_", "sntrys_", "ATATT", "dop_v1_"} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	// These also begin ordinary names, such as npm_config_user_agent, so a long unbroken run must follow.
	for _, prefix := range [...]string{"sk-", "hf_", "npm_", "ntn_", "pypi-", "gsk_", "sbp_", "figd_", "tvly-", "xai-", "pplx-", "secret_"} {
		if rest, found := strings.CutPrefix(word, prefix); found {
			return slices.ContainsFunc(strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune("-_.", r) }),
				func(run string) bool { return len(run) >= shortest })
		}
	}
	return false
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isUpper(c) || 'a' <= c && c <= 'z' }
func isWordByte(c byte) bool {
	return isLetter(c) || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.'
}
