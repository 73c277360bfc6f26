package splice

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator makes random values, and files in the many ways people write them.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) key() string { return pick(g, "a", "b", "c", "s", "env", "x y", "é.d") }

func (g generator) value(depth int) any {
	switch kind := g.IntN(8); {
	case depth > 0 && kind < 4:
		return g.object(depth)
	case depth > 0 && kind == 4:
		elements := []any{}
		for range g.IntN(3) {
			elements = append(elements, g.value(depth-1))
		}
		return elements
	}
	return pick[any](g, 1, -30, 2.5, 1e21, true, "", "a//b /*c*/ #d", "\"\\\n\t\x00\x7f&<é😀\u2028", strings.Repeat("long ", 25))
}

func (g generator) object(depth int) Object {
	members, seen := Object{}, map[string]bool{}
	for range g.IntN(4) {
		if key := g.key(); !seen[key] {
			members, seen[key] = append(members, Member{key, g.value(depth - 1)}), true
		}
	}
	return members
}

func (g generator) file(syntax Syntax) string {
	var text string
	switch {
	case g.IntN(30) == 0:
		text = g.trivia(syntax)
	case syntax == YAML:
		text = g.yamlFile()
	case syntax == TOML:
		text = g.tomlFile()
	default:
		text = g.trivia(syntax) + g.flow(syntax, g.object(4)) + g.trivia(syntax)
	}
	if g.IntN(4) == 0 {
		text = strings.TrimRight(text, "\n")
	}
	if g.IntN(4) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return pick(g, "", "", "", bom) + text
}

func (g generator) trivia(syntax Syntax) string {
	switch {
	case syntax == YAML:
		return pick(g, "", "", " ", "\n ", " # c\n  ", "\n\n # d\n ")
	case syntax == JSON || g.IntN(4) > 0:
		return pick(g, "", "", " ", "\n", "\n  ", "\n\t", "  \n\n ")
	case syntax == TOML:
		return pick(g, " # c\n", "\n# c \n\n  ", "#\n# d\n")
	}
	return pick(g, " // c\n", "\n  // c \n  ", "/* c */", " /* c\n // d */ ", "\n/* // */ ", " /*a*/ /* b\n*/\n")
}

func (g generator) spelledKey(syntax Syntax, key string) string {
	if syntax != TOML || strings.ContainsAny(key, " .") || g.IntN(5) == 0 {
		return `"` + key + `"`
	}
	return key
}

func (g generator) flow(syntax Syntax, value any) string {
	if syntax == YAML && !isContainer(canonical(value)) {
		return string(spellYAML(value, true))
	}
	var items []string
	brackets := "[]"
	switch v := value.(type) {
	case Object:
		brackets = "{}"
		for _, m := range v {
			if syntax == TOML {
				items = append(items, g.pairs("", m)...)
			} else {
				items = append(items, g.spelledKey(syntax, m.Key)+pick(g, ":", ": ", " :\n")+g.flow(syntax, m.Value))
			}
		}
	case []any:
		for _, element := range v {
			items = append(items, g.flow(syntax, element))
		}
	case string:
		if syntax == TOML && g.IntN(3) == 0 {
			return pick(g, `'C:\x'`, "\"\"\"\n[s]\n# \\\"\"\"\"\"", "'''a\n'''", "1979-05-27 07:32:00Z", "1979-05-27", "0x1_f", "inf")
		}
		return string(appendQuoted(nil, v))
	default:
		return fmt.Sprint(v)
	}
	text := brackets[:1]
	for i, item := range items {
		text += g.trivia(syntax) + item
		if i < len(items)-1 || syntax != JSON && g.IntN(3) == 0 {
			text += pick(g, "", "", "", g.trivia(syntax)) + ","
		}
	}
	return text + g.trivia(syntax) + brackets[1:]
}

// pairs spells a member as one TOML pair or as several with dotted keys.
func (g generator) pairs(prefix string, m Member) []string {
	key := prefix + g.spelledKey(TOML, m.Key)
	members, _ := m.Value.(Object)
	if len(members) == 0 || g.IntN(2) == 0 {
		return []string{key + pick(g, " = ", "=") + g.flow(TOML, m.Value)}
	}
	var pairs []string
	for _, inner := range members {
		pairs = append(pairs, g.pairs(key+pick(g, ".", " . "), inner)...)
	}
	return pairs
}

func (g generator) tomlFile() string {
	sections := g.sections("", g.object(4))
	if tables := sections[1:]; g.IntN(2) == 0 {
		g.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	}
	return strings.Join(sections, "") + g.trivia(TOML)
}

func (g generator) line(text string) string {
	return g.trivia(TOML) + text + pick(g, "\n", "\n", " \n", " # end\n")
}

// sections returns a table's own pairs, followed by the sections below it.
func (g generator) sections(prefix string, members Object) []string {
	var pairs, tables []string
	for _, m := range members {
		inner, ok := m.Value.(Object)
		if !ok || g.IntN(3) == 0 {
			pairs = append(pairs, g.pairs("", m)...)
			continue
		}
		key := prefix + g.spelledKey(TOML, m.Key)
		below := g.sections(key+".", inner)
		if below[0] != "" || len(below) == 1 || g.IntN(3) == 0 {
			tables = append(tables, g.line("["+key+"]")+below[0])
		}
		tables = append(tables, below[1:]...)
	}
	g.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	own := ""
	for _, pair := range pairs {
		own += g.line(pair)
	}
	return append([]string{own}, tables...)
}
