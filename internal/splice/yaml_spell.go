package splice

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// spellYAML writes a scalar so that YAML 1.1 and 1.2 read the same value.
func spellYAML(value any, inBrackets bool) []byte {
	switch v := value.(type) {
	case string:
		if isPlainYAML(v, inBrackets) {
			return []byte(v)
		}
		var text []byte
		for _, c := range string(appendQuoted(nil, v)) {
			if isYAMLPrintable(c) {
				text = append(text, string(c)...)
			} else {
				text = fmt.Appendf(text, `\u%04x`, c)
			}
		}
		return text
	case float64:
		digits := string(style{}.appendFloat(nil, v))
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return []byte(strings.NewReplacer("inf", ".inf", "nan", ".nan").Replace(digits))
		}
		if !strings.Contains(digits, ".") {
			digits = strings.Replace(digits, "e", ".0e", 1) // 1.1 wants the point
		}
		return []byte(digits)
	}
	return style{}.appendValue(nil, value)
}

// isPlainYAML accepts only text that starts like a word or a path, which rules
// out every number, date and indicator.
func isPlainYAML(s string, inBrackets bool) bool {
	keywords := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	if s == "" || slices.Contains(keywords, strings.ToLower(s)) {
		return false
	}
	if c := s[0]; (c|0x20 < 'a' || c|0x20 > 'z') && c != '/' {
		return false
	}
	// Some parsers take an exponent alone, such as e3, for a number.
	if s[0]|0x20 == 'e' && len(s) > 1 && strings.Trim(s[1:], "+-0123456789") == "" {
		return false
	}
	if inBrackets && strings.ContainsAny(s, ",[]{}:?") {
		return false
	}
	return !strings.ContainsFunc(s, func(c rune) bool { return c == '#' || !isYAMLPrintable(c) }) &&
		!strings.Contains(s+" ", ": ") && !strings.HasSuffix(s, " ")
}
