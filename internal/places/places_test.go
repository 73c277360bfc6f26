//go:build unix

package places

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A machine is a throwaway folder with a home in it.
type machine struct {
	*testing.T
	root string
}

func newMachine(t *testing.T, dirs ...string) machine {
	m := machine{t, resolved(t.TempDir())}
	for _, dir := range append(dirs, "home/state") {
		m.must(os.MkdirAll(m.path(dir), 0o700))
	}
	return m
}

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) equal(got, want string) {
	m.Helper()
	if got != want {
		m.Errorf("got %q, want %q", got, want)
	}
}

func (m machine) path(relative string) string { return filepath.Join(m.root, relative) }

func (m machine) setup(workspace string) Setup {
	return Setup{
		Home: m.path("home"), State: m.path("home/state"), Config: m.path("home/config"),
		Workspace: m.path(workspace), Getenv: func(string) string { return "" },
	}
}

// visit does what a change in the project does.
func (m machine) visit(project string) *Places {
	m.Helper()
	p, err := Open(m.setup(project))
	m.must(err)
	p.AddProjects(m.path(project))
	m.must(p.Save())
	return p
}

func (m machine) move(from, to string) { m.must(os.Rename(m.path(from), m.path(to))) }

func TestNamesLeadBackToTheirPaths(t *testing.T) {
	m := newMachine(t)
	p := m.visit("home")
	for path, name := range map[string]string{
		"home":                 "~",
		"home/.codex/a b.toml": "~/.codex/a b.toml",
		"home/state/x.json":    "$STATE/x.json",
		"home/config/r.toml":   "~/config/r.toml",
		"homely/~/2:x":         "file:" + m.path("homely/~/2:x"),
	} {
		m.equal(p.Name(m.path(path)), name)
		m.equal(p.Path(name), m.path(path))
	}
}

func TestNestedProjectsFollowInEitherOrder(t *testing.T) {
	for _, visits := range [][]string{{"new"}, {"new", "new/inner"}, {"new/inner", "new"}} {
		m := newMachine(t, "home/old/inner")
		outer := m.visit("home/old").Project(m.path("home/old"))
		inner := m.visit("home/old/inner").Project(m.path("home/old/inner"))
		m.move("home/old", "new")
		var p *Places
		for _, project := range visits {
			p = m.visit(project)
		}
		m.equal(p.Project(m.path("new")), outer)
		m.equal(p.Project(m.path("new/inner")), inner)
		m.equal(p.RealPath(inner+"/file"), m.path("new/inner/file"))
		for _, left := range []string{"home/old/file", "home/old/inner/file"} {
			m.equal(p.RealPath(p.Name(m.path(left))), m.path(left))
		}
	}
}

func TestProjectsThatSwapPlacesKeepTheirNames(t *testing.T) {
	m := newMachine(t, "home/a")
	a := m.visit("home/a").Project(m.path("home/a"))
	// Made after the visit, it has another time of creation even on a coarse clock.
	for !identify(m.path("home/a")).isReplacedBy(identify(m.path("home/b"))) {
		m.must(os.RemoveAll(m.path("home/b")))
		m.must(os.Mkdir(m.path("home/b"), 0o700))
		if !identify(m.path("home/b")).isKnown() {
			t.Fatal("the file system records no time of creation")
		}
	}
	b := m.visit("home/b").Project(m.path("home/b"))
	for _, want := range [][2]string{{b, a}, {a, b}} {
		m.move("home/a", "home/spare")
		m.move("home/b", "home/a")
		m.move("home/spare", "home/b")
		p := m.visit("home/a")
		m.equal(p.Project(m.path("home/a")), want[0])
		if got := p.Project(m.path("home/b")); got == want[0] {
			t.Errorf("both are called %q", got)
		}
		p = m.visit("home/b")
		m.equal(p.Project(m.path("home/a")), want[0])
		m.equal(p.Project(m.path("home/b")), want[1])
	}
}

func TestAProjectThatLeftALinkBehindHasMoved(t *testing.T) {
	m := newMachine(t, "home/old")
	name := m.visit("home/old").Project(m.path("home/old"))
	m.move("home/old", "new")
	m.must(os.Symlink(m.path("new"), m.path("home/old")))
	m.equal(m.visit("new").Project(m.path("new")), name)
}

func TestOnlyAMoveOfTheHomeRenamesVersion1Projects(t *testing.T) {
	m := newMachine(t)
	for from, want := range map[string]string{
		"other/config":          "~/project",
		"other/.config/toolctl": "~/project",
		"other/unrelated":       "file:" + m.path("other/project"),
	} {
		p, err := Open(m.setup("home"))
		m.must(err)
		p.Adopt(Move{m.path(from), m.path("home/config")})
		m.equal(p.Current(m.path("other/project")), want)
		// What is written from now on means the other folder itself.
		m.equal(p.Path(p.Name(m.path("other/project"))), m.path("other/project"))
	}
}

func TestAnUnreadableTableIsRefusedByName(t *testing.T) {
	m := newMachine(t)
	for text, want := range map[string]string{`{"version":2}`: "format version 2 is newer", `{"vers`: "damaged"} {
		m.must(os.WriteFile(m.path("home/state/places.json"), []byte(text), 0o600))
		_, err := Open(m.setup("home"))
		if err == nil || !strings.Contains(err.Error(), "places.json: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
