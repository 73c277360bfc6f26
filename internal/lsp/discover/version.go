package discover

import (
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"toolctl/internal/launch"
)

// PackageVersion is the version of the Node package that a program belongs to, or "". Some servers do not tell theirs.
func PackageVersion(program string) string {
	for _, folder := range launch.Ancestors(filepath.Dir(resolved(program))) {
		if filepath.Base(filepath.Dir(folder)) == "node_modules" {
			manifest, _ := os.ReadFile(filepath.Join(folder, "package.json"))
			return gjson.GetBytes(manifest, "version").String()
		}
	}
	return ""
}
