package places

import (
	"path/filepath"
	"strings"
)

// The starts of plain names.
const (
	homeRoot   = "~"
	stateRoot  = "$STATE"
	configRoot = "$CONFIG"
	noRoot     = "file:"
)

// A root is a folder that plain names start from.
type root struct {
	name string
	// path is the folder as the user spells it, and real is that with its symlinks resolved.
	path, real string
	// isReadOnly means that no new name starts from it.
	isReadOnly bool
}

type roots []root

func newRoots(setup Setup) roots {
	all := roots{
		{name: homeRoot, path: setup.Home},
		{name: stateRoot, path: setup.State},
		// XDG_CONFIG_HOME can point one state folder at several registries, whose records must not mix.
		{name: configRoot, path: setup.Config, isReadOnly: !setup.IsConfigNamed},
	}
	for i := range all {
		if all[i].path != "" {
			all[i].path = filepath.Clean(all[i].path)
			all[i].real = resolved(all[i].path)
		}
	}
	return all
}

// resolved follows symlinks as far as the path exists.
func resolved(path string) string {
	target, err := filepath.EvalSymlinks(path)
	switch {
	case err == nil:
		return target
	case filepath.Dir(path) == path:
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func (rs roots) plainName(path string) string {
	path = filepath.ToSlash(path)
	start, rest := noRoot, path
	for _, r := range rs {
		if r.isReadOnly || r.path == "" {
			continue
		}
		for _, dir := range []string{r.path, r.real} {
			inside, isInside := cutFolder(path, filepath.ToSlash(dir))
			if isInside && len(inside) < len(rest) {
				start, rest = r.name, inside
			}
		}
	}
	return start + rest
}

func (rs roots) path(plain string) string {
	r, rest := rs.split(plain)
	return filepath.Join(r.path, filepath.FromSlash(rest))
}

func (rs roots) realPath(plain string) string {
	r, rest := rs.split(plain)
	return filepath.Join(r.real, filepath.FromSlash(rest))
}

func (rs roots) split(plain string) (start root, rest string) {
	for _, r := range rs {
		if rest, isInside := cutFolder(plain, r.name); isInside {
			return r, rest
		}
	}
	return root{}, strings.TrimPrefix(plain, noRoot)
}

// cutFolder returns what follows the folder in a name or a path with forward slashes: nothing, or a slash and more.
func cutFolder(name, folder string) (rest string, isInside bool) {
	rest, found := strings.CutPrefix(name, folder)
	return rest, found && (rest == "" || rest[0] == '/')
}
