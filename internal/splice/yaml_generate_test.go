package splice

import "strings"

func (g generator) yamlFile() string {
	start := pick(g, "", "", "# top\n\n", "---\n", "%YAML 1.1\n--- # c\n")
	members := g.object(4)
	if len(members) == 0 || g.IntN(10) == 0 {
		return start + g.flow(YAML, members) + "\n"
	}
	text := g.yamlBlock(members, pick(g, "", "", "", " "))[1:]
	return start + text + pick(g, "\n", "\n", "\n\n", "\n# end\n", "\n...\n")
}

// yamlBlock starts every entry with its line break.
func (g generator) yamlBlock(value any, indent string) string {
	var text strings.Builder
	line := func() string { return pick(g, "", "", "", "\n", "\n# above") + "\n" + indent }
	switch v := value.(type) {
	case Object:
		for _, m := range v {
			text.WriteString(line() + g.spelledYAMLKey(m.Key) + ":" + g.yamlValue(m.Value, indent, true))
		}
	case []any:
		for _, element := range v {
			text.WriteString(line() + "-" + g.yamlValue(element, indent, false))
		}
	}
	return text.String()
}

func (g generator) spelledYAMLKey(key string) string {
	return pick(g, key, key, key+" ", `"`+key+`"`, "'"+key+"'")
}

func (g generator) yamlValue(value any, indent string, underKey bool) string {
	comment, anchor := pick(g, "", "", " ", "  # c"), pick(g, "", "", "", "", " &unused")
	members, _ := value.(Object)
	elements, _ := value.([]any)
	switch inner := indent + pick(g, " ", "  ", "    "); {
	case len(members)+len(elements) > 0 && g.IntN(4) > 0:
		if underKey && elements != nil && g.IntN(2) == 0 {
			inner = indent
		}
		if !underKey && g.IntN(3) > 0 {
			text := trimStart([]byte(g.yamlBlock(value, indent+"  ")))
			return " " + string(text)
		}
		return anchor + comment + g.yamlBlock(value, inner)
	case !isContainer(value) && g.IntN(4) == 0:
		return strings.ReplaceAll(pick(g, " |\n@a\n\n@# b", " >- # c\n@a\n@b", " |+\n@a\n", " one\n@two", " 'it''s\n@so'", " !!str 1", "\n@below"), "@", inner)
	}
	return anchor + pick(g, " ", " ", "  ") + strings.ReplaceAll(g.flow(YAML, value), "\n", "\n"+indent) + comment
}
