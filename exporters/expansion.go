package exporters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolctl/registry"
)

// Expansion describes what an agent substitutes in an entry's values.
type Expansion struct {
	// Variable is a format that spells a variable's name, and Workspace spells the workspace's root.
	Variable, Workspace string
	// In lists the registry keys under which references are known to work. Nil means all.
	In []string
	// OnlyIn means that the agent is known to leave the other keys alone.
	OnlyIn bool
	// Fallbacks means that ${NAME:-TEXT} works.
	Fallbacks bool
	// Triggers are the pieces of text that the agent would act on. Most agents have no way to escape them.
	Triggers []string
	// DoublesBackslash means that some versions read a backslash as an escape. Only the launcher's own paths,
	// which mean the same either way, are written with one.
	DoublesBackslash bool
	// Reads finds the references on import. Nil means that all text is literal.
	Reads Notation
}

// translate rewrites the entry's values in the agent's syntax. Its error is the reason why one cannot be.
func (x Expansion) translate(entry *registry.Entry) (failure error) {
	entry.Rewrite(func(field registry.Field, value string) string {
		text, err := x.spell(field.Key, value)
		failure = cmp.Or(failure, err)
		return text
	})
	return failure
}

func (x Expansion) spell(key, value string) (string, error) {
	parts, err := registry.ParseTemplate(value)
	if err != nil {
		return "", err
	}
	expands := x.In == nil || slices.Contains(x.In, key)
	var text strings.Builder
	for _, part := range parts {
		switch {
		case part.Kind == registry.Literal:
			if i := slices.IndexFunc(x.Triggers, func(t string) bool { return strings.Contains(part.Text, t) }); i >= 0 && (expands || !x.OnlyIn) {
				return "", fmt.Errorf("the agent would expand the literal %s in %s", x.Triggers[i], key)
			}
			if x.DoublesBackslash {
				part.Text = strings.ReplaceAll(part.Text, `\`, `\\`)
			}
			text.WriteString(part.Text)
		case part.Fallback != "" && (!x.Fallbacks || strings.ContainsAny(part.Fallback, "$`\\\"'")):
			return "", errors.New("the agent has no such fallback for a variable")
		case part.Kind == registry.EnvRef && expands && x.Variable != "":
			fmt.Fprintf(&text, x.Variable, part.Text+part.Fallback)
		case part.Kind == registry.WorkspaceRef && expands && x.Workspace != "":
			text.WriteString(x.Workspace)
		case part.Kind == registry.WorkspaceRef:
			return "", errors.New("the agent cannot name the workspace")
		default:
			return "", fmt.Errorf("the agent expands no variables in %s", key)
		}
	}
	return text.String(), nil
}

// soleVariable returns X if value is exactly prefix + ${env:X}.
func soleVariable(value, prefix string) (string, bool) {
	rest, found := strings.CutPrefix(value, prefix)
	parts, _ := registry.ParseTemplate(rest)
	if !found || len(parts) != 1 || parts[0].Kind != registry.EnvRef || parts[0].Fallback != "" {
		return "", false
	}
	return parts[0].Text, true
}
