package registry

import (
	"maps"
	"testing"
)

func TestFileTypes(t *testing.T) {
	type types = map[string]string
	for _, test := range []struct {
		entry Entry
		want  types
	}{
		{Entry{Languages: []string{"python"}}, types{".py": "python", ".pyi": "python"}},
		{Entry{Languages: []string{"typescript"}, Extensions: []string{".ts", ".TSX"}}, types{".ts": "typescript", ".tsx": "typescriptreact"}},
		{Entry{Languages: []string{"cpp", "c"}, Extensions: []string{".h", ".inl"}}, types{".h": "cpp", ".inl": "cpp"}},
		{Entry{Languages: []string{"matlab"}, Extensions: []string{".m"}}, types{".m": "matlab"}},
		{Entry{Extensions: []string{".go", ".odd"}}, types{".go": "go", ".odd": "odd"}},
	} {
		if got := test.entry.FileTypes(); !maps.Equal(got, test.want) {
			t.Errorf("%v %v: got %v", test.entry.Languages, test.entry.Extensions, got)
		}
	}
}
