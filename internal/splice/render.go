package splice

import "slices"

// Render returns the text of a new file that holds only the entries, in the container.
func Render(syntax Syntax, container Path, entries Object) (string, error) {
	document, err := Parse(syntax, nil)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if err := document.Set(append(slices.Clip(container), entry.Key), entry.Value); err != nil {
			return "", err
		}
	}
	spans, err := document.Spans()
	return string(Apply(nil, spans)), err
}
