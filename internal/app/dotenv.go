package app

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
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

// ParseDotenv reads KEY=VALUE lines and expands nothing. A key may be a secret's own name, in any letter case.
// Its errors never quote the text.
func ParseDotenv(name string, text []byte) (map[string]string, error) {
	values := map[string]string{}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		number++
		parts := dotenvLine().FindStringSubmatch(strings.TrimSpace(line))
		var unquoted string
		if parts == nil || strings.ContainsRune(line, 0) || parts[3] != "" && json.Unmarshal([]byte(parts[3]), &unquoted) != nil {
			return nil, fmt.Errorf("%s:%d: this is not KEY=VALUE on one line; put the value in single quotes, or in double quotes with \\n for a line break", name, number)
		}
		if parts[1] != "" {
			values[variableOf(parts[1])] = parts[2] + unquoted + parts[4]
		}
	}
	return values, nil
}
