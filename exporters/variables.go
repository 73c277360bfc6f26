package exporters

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolctl/registry"
)

// Notation finds an agent's references in a value. Its groups are named: variable, bare (a variable with
// no braces), fallback, secret, workspace, home, escaped (a literal) and foreign (what cannot be imported).
type Notation func() *regexp.Regexp

func notation(alternatives ...string) Notation {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}

const (
	bracedName = `\$\{(?P<variable>[A-Za-z_]\w*)(?P<fallback>:-[^${}]*)?\}`
	bareName   = `\$(?P<bare>[A-Za-z_]\w*)`
	editorName = `\$\{(?:env:(?P<variable>[A-Za-z_]\w*)|input:(?P<secret>[^}]+)|(?P<workspace>workspaceFolder)|(?P<home>userHome))\}`
	otherName  = `(?P<foreign>\$\{[A-Za-z]+)`
)

var (
	bracedNames   = notation(bracedName)
	dollarNames   = notation(bracedName, bareName)
	editorNames   = notation(editorName, otherName)
	snippetNames  = notation(editorName, bracedName)
	opencodeNames = notation(`\{env:(?P<variable>[A-Za-z_]\w*)\}`, `(?P<foreign>\{file:)`)
	continueNames = notation(`\$\{\{\s*secrets\.(?P<secret>\w+)\s*\}\}`, `(?P<foreign>\$\{\{)`)

	// Crush reads values as a shell reads a here-document, commands included. Older versions leave
	// all but variables and headers alone, and take a backslash as it stands.
	crushVariables = Expansion{
		Variable: "${%s}", In: []string{"env", "headers"}, Fallbacks: true, Triggers: []string{"$", "`"}, DoublesBackslash: true,
		Reads: notation("\\\\(?P<escaped>[\\\\$`])", bracedName, bareName, "(?P<foreign>\\$[({]|`)"),
	}
)

// read rewrites a value in the registry's syntax. Its error names what has no equal there.
func (x Expansion) read(key, value string, host Host) (string, error) {
	if x.Reads == nil || x.OnlyIn && !slices.Contains(x.In, key) {
		return registry.Escape(value), nil
	}
	pattern := x.Reads()
	var text, literal strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(value, -1) {
		groups := map[string]string{}
		for i, name := range pattern.SubexpNames() {
			if match[2*i] >= 0 {
				groups[name] = value[match[2*i]:match[2*i+1]]
			}
		}
		literal.WriteString(value[done:match[0]])
		done = match[1]
		reference, err := referenceOf(groups, literal.String(), host)
		switch {
		case err != nil:
			return "", fmt.Errorf("%w in %s", err, key)
		case reference.Kind == registry.Literal:
			literal.WriteString(reference.Text)
		case strings.HasSuffix(literal.String(), "$"):
			return "", errors.New("it has a $ right before a reference")
		default:
			text.WriteString(registry.Template{{Text: literal.String()}, reference}.String())
			literal.Reset()
		}
	}
	return text.String() + registry.Escape(literal.String()+value[done:]), nil
}

func referenceOf(groups map[string]string, before string, host Host) (registry.Part, error) {
	bare := groups["bare"]
	// An agent keeps $word as it is while no such variable is set, and passwords hold such text.
	followsWord := before != "" && registry.IsVariableName("_"+before[len(before)-1:])
	isText := bare != "" && host.Getenv(bare) == "" && (bare != strings.ToUpper(bare) || followsWord)
	switch {
	case groups["foreign"] != "":
		return registry.Part{}, fmt.Errorf("only this agent can expand the %s", groups["foreign"])
	case isText:
		return registry.Part{Text: groups[""]}, nil
	case groups["escaped"] != "":
		return registry.Part{Text: groups["escaped"]}, nil
	case groups["home"] != "":
		return registry.Part{Text: host.Home}, nil
	case groups["workspace"] != "":
		return registry.Part{Kind: registry.WorkspaceRef}, nil
	case groups["secret"] != "":
		return registry.Part{Kind: registry.SecretRef, Text: registry.SafeName(groups["secret"])}, nil
	}
	return registry.Part{Kind: registry.EnvRef, Text: cmp.Or(groups["variable"], bare), Fallback: groups["fallback"]}, nil
}
