package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers is the order in which imports must point. A folder includes those below it. What is not
// listed is shared plumbing, which this test follows to the layers that it imports in turn.
var layers = []string{
	"cmd", "internal/hub", "internal/app", "doctor", "internal/gateway", "internal/lsp", "internal/catalog",
	"exporters", "plugins", "secrets", "registry", "internal/txn", "internal/splice", "internal/proc",
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return pkg == layer || strings.HasPrefix(pkg, layer+"/") })
}

func TestImportsPointDown(t *testing.T) {
	root := filepath.Join("..", "..")
	imports := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg, err := filepath.Rel(root, filepath.Dir(path))
		for _, spec := range file.Imports {
			if imported, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "toolctl/"); isOurs {
				imports[filepath.ToSlash(pkg)] = append(imports[filepath.ToSlash(pkg)], imported)
			}
		}
		return err
	})
	if err != nil || len(imports["cmd/toolctl"]) == 0 {
		t.Fatalf("the source was not read: %v", err)
	}
	for pkg, queue := range imports {
		for seen := map[string]bool{}; layerOf(pkg) >= 0 && len(queue) > 0; queue = queue[1:] {
			switch imported := queue[0]; {
			case seen[imported]:
			case layerOf(imported) < 0:
				seen[imported], queue = true, slices.Concat(queue, imports[imported])
			case layerOf(imported) < layerOf(pkg):
				t.Errorf("%s depends on %s, which is above it", pkg, imported)
			}
		}
	}
}
