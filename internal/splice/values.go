package splice

import "maps"

// Texts reads a string, or the strings of a list.
func Texts(value any) []string {
	if text, ok := value.(string); ok {
		return []string{text}
	}
	items, _ := value.([]any)
	var list []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			list = append(list, text)
		}
	}
	return list
}

// Overlay returns a copy of base with the members of top written over it.
func Overlay(base, top map[string]any) map[string]any {
	result := make(map[string]any, len(base)+len(top))
	maps.Copy(result, base)
	for key, value := range top {
		if inner, ok := value.(map[string]any); ok {
			under, _ := result[key].(map[string]any)
			value = Overlay(under, inner)
		}
		result[key] = value
	}
	return result
}
