package discover

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"toolctl/plugins"
)

// maxLinks bounds a chain of symlinks, which may be a loop.
const maxLinks = 40

// search is one look at a workspace.
type search struct {
	Options
	root string
	// owned are the folders whose content the workspace's author controls.
	owned []string
}

func newSearch(root string, options Options) *search {
	s := &search{Options: options, root: root, owned: []string{root}}
	// The home folder and the file system's root are nobody's project, and hold the user's own programs.
	if home := s.home(); filepath.Dir(root) == root || home != "" && resolved(home) == root {
		s.owned = append(s.virtualEnvironments(), filepath.Join(root, "node_modules"))
	}
	return s
}

// Confine readies a language server's target for an untrusted workspace: no search path leads there any more,
// and the command is one from elsewhere. With trust it changes nothing.
func Confine(root string, options Options, target plugins.Target) (plugins.Target, error) {
	if options.Trusted {
		return target, nil
	}
	s := newSearch(root, options)
	s.Environ = target.Env
	path, problem := s.locate(target.Command, s.path())
	if problem != nil {
		return plugins.Target{}, problem
	}
	target.Command, target.Env = path, s.confined(target.Env)
	return target, nil
}

// confined takes an untrusted workspace out of the variables through which servers find programs and code.
func (s *search) confined(env []string) []string {
	if s.Trusted {
		return env
	}
	var kept []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains([]string{"PATH", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "GOROOT"}, strings.ToUpper(name)) {
			folders := slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool { return !filepath.IsAbs(folder) || s.holds(folder) })
			if len(folders) == 0 { // an empty list would mean the current folder
				continue
			}
			variable = name + "=" + strings.Join(folders, string(os.PathListSeparator))
		}
		kept = append(kept, variable)
	}
	return kept
}

// holds reports whether the way to a path leads through the workspace, also by way of symlinks.
func (s *search) holds(path string) bool {
	for range maxLinks {
		for _, step := range ancestors(path) {
			if slices.ContainsFunc(s.owned, func(folder string) bool { return isSameFile(folder, step) }) {
				return true
			}
		}
		// Replace the first link on the way by what it points to.
		next := ""
		for _, step := range slices.Backward(ancestors(path)) {
			if target, err := os.Readlink(step); err == nil {
				if !filepath.IsAbs(target) {
					target = filepath.Join(filepath.Dir(step), target)
				}
				next = filepath.Join(target, strings.TrimPrefix(filepath.Clean(path), step))
				break
			}
		}
		if next == "" {
			return false
		}
		path = next
	}
	return true
}

// isSameFile also holds on a file system that ignores letter case.
func isSameFile(a, b string) bool {
	if a == b || !strings.EqualFold(a, b) {
		return a == b
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func untrusted(cause plugins.Cause, why string) *plugins.Fault {
	return &plugins.Fault{Cause: cause, Detail: why + ", and the workspace is not trusted", Fix: "run toolctl trust"}
}

func (s *search) getenv(name string) string {
	for _, variable := range slices.Backward(s.Environ) {
		if key, value, _ := strings.Cut(variable, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func (s *search) home() string {
	if runtime.GOOS == "windows" {
		return s.getenv("USERPROFILE")
	}
	return s.getenv("HOME")
}

func (s *search) path() []string { return filepath.SplitList(s.getenv("PATH")) }

// absolute reads a path as a server does, whose working folder is the root.
func (s *search) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.root, path)
}

// ancestors lists a path and the folders above it, nearest first.
func ancestors(path string) (paths []string) {
	for path, below := filepath.Clean(path), ""; path != below; path, below = filepath.Dir(path), path {
		paths = append(paths, path)
	}
	return paths
}

func within(folder, path string) (relative string, isWithin bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
