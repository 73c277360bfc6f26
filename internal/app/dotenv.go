package app

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"toolctl/internal/splice"
	"toolctl/secrets"
)

// dotenvLine matches what is blank, a comment, or a key with a value: in single quotes, in double quotes, or bare.
// A bare value runs to a # that follows a blank, as in a shell, so a password or a piece of JSON stays whole.
var dotenvLine = sync.OnceValue(func() *regexp.Regexp {
	const (
		blank  = `[\s\pZ]`
		key    = `(?:export` + blank + `+)?([\w./-]+)` + blank + `*`
		quoted = blank + `*(?:'([^']*)'|("(?:[^"\\]|\\.)*"))` + blank + `*(?:#.*)?`
		remark = blank + `+#.*`
		bare   = blank + `*([^\s\pZ'"].*?)(?:` + remark + `)?`
	)
	return regexp.MustCompile(`^(?:` + key + `=(?:` + quoted + `|` + remark + `|` + bare + `)?|#.*)?$`)
})

// Dotenv is the content of a dotenv file, by its keys in upper case.
type Dotenv map[string]DotenvValue

// DotenvValue is one value of the file. Problem is set for one that only stands for a credential.
type DotenvValue struct {
	Text    string
	Problem error
}

// ParseDotenv reads KEY=VALUE lines and expands nothing. A key may be a secret's own name, in any letter case.
// Its errors never quote the text.
func ParseDotenv(name string, text []byte) (Dotenv, error) {
	if err := splice.CheckEncoding(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	values := Dotenv{}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		number++
		parts := dotenvLine().FindStringSubmatch(strings.TrimSpace(line))
		var unquoted string
		if parts == nil || strings.ContainsRune(line, 0) || parts[3] != "" && json.Unmarshal([]byte(parts[3]), &unquoted) != nil {
			return nil, fmt.Errorf("%s:%d: this is not KEY=VALUE on one line; put the value in single quotes, or in double quotes with \\n for a line break", name, number)
		}
		key, inSingleQuotes, other := parts[1], parts[2], unquoted+parts[4]
		if key == "" {
			continue
		}
		value := DotenvValue{Text: inSingleQuotes + other}
		if what := standIn(other); what != "" {
			value.Problem = fmt.Errorf("%s:%d: the value of %s is %s; write the value itself there, or put it in single quotes if that is the value",
				name, number, key, what)
		}
		values[variableOf(key)] = value
	}
	return values, nil
}

// standIn says what a value is, if it only stands for a credential.
func standIn(value string) string {
	switch secrets.Judge("token", value) {
	case secrets.Reference:
		return "an expression, which toolctl does not expand"
	case secrets.Placeholder:
		return "a placeholder"
	}
	return ""
}
