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
	"toolctl/secrets"
)

// Notation finds an agent's references in a value. Its groups are named: variable, bare (a variable with
// no braces), fallback, secret, workspace, home, escaped (a literal), text (what the agent leaves as it is)
// and foreign (what cannot be imported).
type Notation func() *regexp.Regexp

func notation(alternatives ...string) Notation {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}

const (
	bracedName   = `\$\{(?P<variable>[A-Za-z_]\w*)(?P<fallback>:-[^${}]*)?\}`
	bareName     = `\$(?P<bare>[A-Za-z_]\w*)`
	editorName   = `\$\{(?:env:(?P<variable>[A-Za-z_]\w*)|input:(?P<secret>[^}]+)|(?P<workspace>workspaceFolder|workspaceRoot)|(?P<home>userHome))\}`
	plainName    = `(?P<text>\$\{[A-Z][A-Z0-9_]*(?::-[^${}]*)?\})`
	continueName = `\$\{\{\s*secrets\.(?P<secret>\w+)\s*\}\}`
	otherName    = `(?P<foreign>\$\{[A-Za-z]+)`
)

var (
	bracedNames   = notation(bracedName)
	dollarNames   = notation(bracedName, bareName)
	editorNames   = notation(editorName, plainName, otherName)
	snippetNames  = notation(editorName, bracedName, continueName)
	opencodeNames = notation(`\{env:(?P<variable>[A-Za-z_]\w*)\}`, `(?P<foreign>\{file:)`)
	continueNames = notation(continueName, `(?P<foreign>\$\{\{)`)

	// Crush reads values as a shell reads a here-document, commands included. Older versions leave
	// all but variables and headers alone, and take a backslash as it stands.
	crushVariables = Expansion{
		Variable: "${%s}", In: []string{"env", "headers"}, Fallbacks: true, Triggers: []string{"$", "`"}, DoublesBackslash: true,
		Reads: notation("\\\\(?P<escaped>[\\\\$`])", bracedName, bareName, "(?P<foreign>\\$[({]|`)"),
	}
)

// read rewrites a value of the entry in the registry's syntax. Its error names what has no equal there.
func (x Expansion) read(key, value string, context readContext, entry *registry.Entry) (string, error) {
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
		reference, err := referenceOf(groups, literal.String(), context)
		if key == "args" && isLeftToProgram(reference, groups[""], entry, context.Host) {
			reference = registry.Part{Text: groups[""]}
		}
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

func referenceOf(groups map[string]string, before string, context readContext) (registry.Part, error) {
	bare := groups["bare"]
	// An agent keeps $word as it is while no such variable is set, and passwords hold such text.
	followsWord := before != "" && registry.IsVariableName("_"+before[len(before)-1:])
	isText := bare != "" && context.Getenv(bare) == "" && (bare != strings.ToUpper(bare) || followsWord)
	switch {
	case groups["foreign"] != "":
		return registry.Part{}, fmt.Errorf("only this agent can expand what starts with %s", groups["foreign"])
	case isText, groups["text"] != "":
		return registry.Part{Text: groups[""]}, nil
	case groups["escaped"] != "":
		return registry.Part{Text: groups["escaped"]}, nil
	case groups["home"] != "":
		return registry.Part{Text: context.Home}, nil
	case groups["workspace"] != "":
		return registry.Part{Kind: registry.WorkspaceRef}, nil
	case groups["secret"] != "":
		return inputOf(groups["secret"], context)
	}
	return registry.Part{Kind: registry.EnvRef, Text: cmp.Or(groups["variable"], bare), Fallback: groups["fallback"]}, nil
}

// inputOf stands for a value that the agent asks for or stores: its default if it has one, else a secret.
func inputOf(id string, context readContext) (registry.Part, error) {
	input := context.inputs[id]
	if input["type"] == "command" {
		return registry.Part{}, errors.New("only this agent can run the command behind the input")
	}
	if text, _ := input["default"].(string); text != "" && input["password"] != true {
		return registry.Part{Text: text}, nil
	}
	if input["type"] == "pickString" {
		return registry.Part{}, errors.New("only this agent can ask for a choice, and the input has no default")
	}
	return registry.Part{Kind: registry.SecretRef, Text: registry.SafeName(id)}, nil
}

// isLeftToProgram reports whether an argument's ${NAME} means a variable of the entry's own env. The agent does not
// look there, so it passes the text on, and a program such as mcp-remote or a shell expands it.
func isLeftToProgram(reference registry.Part, written string, entry *registry.Entry, host Host) bool {
	own, isOwn := entry.Env[reference.Text]
	if reference.Kind != registry.EnvRef || !isOwn || strings.Contains(written, "env:") || own == written {
		return false
	}
	_, isBridge := secrets.BridgedURL(entry)
	return isBridge || host.Getenv(reference.Text) == ""
}
