package txn

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"toolctl/internal/splice"
)

func TestRollbackKeepsLaterChanges(t *testing.T) {
	for name, content := range livedIn {
		t.Run(name, func(t *testing.T) {
			w, untouched := newWorld(t), newWorld(t)
			w.write(name, content)
			w.run(w.set(name, "mcp.new", server("y")), w.set(name, "lsp.go", server("gopls")))
			w.run(w.set(name, "later", 1))
			w.must(w.rollback(1, false))
			w.must(w.rollback(2, false))
			if name != "bare.json" {
				w.equal(w.read(name), content)
			}

			untouched.write(name, content)
			want := untouched.keys(name, "mcp")
			w.run(w.set(name, "mcp.new", server("y")), w.delete(name, "mcp.old"))
			w.run(w.set(name, "mcp.theirs", server("z")))
			w.must(w.rollback(5, false))
			w.equal(w.keys(name, "mcp"), append([]string{"theirs"}, want...))
		})
	}
}

func TestRollbackComparesByMeaning(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", `{"n":1}`)
	w.run(w.set("a.json", "mcp.a", map[string]any{"command": "x", "timeout": 30}), w.set("a.json", "mcp.b", server("y")))
	w.write("a.json", `{"n":2,"mcp":{"a":{"timeout":30.0,"command":"\u0078"}}}`)
	w.must(w.rollback(0, false))
	w.equal(w.read("a.json"), `{"n":2}`)
}

func TestEditedEntryIsAConflict(t *testing.T) {
	w := newWorld(t)
	w.write("a.toml", "n = 1\n")
	w.run(w.set("b.json", "x", 1), w.set("a.toml", "mcp.a", server("x")))
	w.change("a.toml", `"x"`, `"mine"`)
	before := w.tree()
	w.fails(w.rollback(0, false), w.path("a.toml")+`:3: "mcp.a" was edited since; pass --force`)
	w.equal(w.tree(), before)
	w.must(w.rollback(0, true))
	w.equal(w.read("a.toml"), "n = 1\n")
}

func TestInternalEntriesNeverConflict(t *testing.T) {
	w := newWorld(t)
	w.write("state.json", `{"a":1}`)
	w.equal(w.run(w.with("state.json", Options{Internal: true}, setter("a", 2))), &Result{ID: 1, Files: []string{}})
	w.write("state.json", `{"a":3,"b":1}`)
	w.must(w.rollback(0, false))
	w.equal(w.read("state.json"), `{"a":1,"b":1}`)
}

func TestCreatedFileStaysWhileOthersUseIt(t *testing.T) {
	w := newWorld(t)
	first := steps(w.replace("d/r.toml", "version = 1\n"), w.set("d/r.toml", "mcp.a", server("x")))
	w.run(first)
	w.write("d/r.toml", "\n"+w.read("d/r.toml"))
	w.must(w.rollback(0, false))
	w.equal(len(w.tree()), 1)

	id := w.run(first).ID
	w.run(w.set("d/r.toml", "mcp.b", server("y")))
	w.must(w.rollback(id, false))
	w.equal(w.read("d/r.toml"), "version = 1\n\n[mcp.b]\ncommand = \"y\"\n")
}

func TestOverlappingEditsAreOneEntry(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", `{"mcp":{"a":{"x":1}},"n":1}`)
	w.run(w.set("a.json", "mcp.a.x", 2), w.set("a.json", "mcp.a", server("y")), w.set("a.json", "mcp.a.z", 3))
	w.change("a.json", `"n":1`, `"n":2`)
	w.must(w.rollback(0, false))
	w.equal(w.read("a.json"), `{"mcp":{"a":{"x":1}},"n":2}`)
}

func TestRedoKeepsLaterChanges(t *testing.T) {
	w := newWorld(t)
	w.write("a.json", `{"n":1}`)
	w.run(w.set("a.json", "mcp.a", server("x")))
	w.must(w.rollback(0, false))
	w.write("a.json", `{"mcp":{"b":{}}}`)
	w.must(w.rollback(2, false))
	w.equal(w.keys("a.json", "mcp"), []string{"b", "a"})
}

func TestReplaceIsUndoneAfterLaterEdits(t *testing.T) {
	const original = "# top\n[mcp.a]\n# my note\ncommand = \"x\"\n\n[mcp.b]\ncommand = \"y\"\nargs = [\"one\", \"two\"]\n\n[mcp.c]\ncommand = \"z\"\n"
	edited := strings.NewReplacer("# my note\n", "", `"z"`, `"zz"`).Replace(original)
	for _, name := range []string{"a.toml", "a.txt"} {
		w := newWorld(t)
		w.write(name, original)
		w.run(w.replace(name, edited))
		w.write(name, "# added above\n"+edited)
		w.must(w.rollback(0, false))
		w.equal(w.read(name), "# added above\n"+original)

		w.write(name, original)
		w.run(w.replace(name, edited))
		w.change(name, `"zz"`, `"mine"`)
		w.fails(w.rollback(0, false), "--force")
	}
	w := newWorld(t)
	w.write("a.toml", original)
	w.run(w.replace("a.toml", edited))
	w.change("a.toml", `command = "zz"`, `command='zz'`)
	w.must(w.rollback(0, false))
	w.equal(strings.HasSuffix(w.read("a.toml"), "[mcp.c]\ncommand = \"z\"\n"), true)
}

func TestTextThatIsNotUTF8ComesBack(t *testing.T) {
	w := newWorld(t)
	w.write("a.txt", "caf\xe9\n")
	w.run(w.remove("a.txt"))
	w.must(w.rollback(0, false))
	w.equal(w.read("a.txt"), "caf\xe9\n")
}

func TestRandomTransactionsUnwindExactly(t *testing.T) {
	for name, content := range livedIn {
		w := newWorld(t)
		w.write(name, content)
		random := rand.New(rand.NewPCG(7, uint64(len(content))))
		var states []string
		for range 25 {
			before := w.read(name)
			changed := w.run(w.with(name, Options{}, func(f *File) (err error) {
				for n := random.IntN(4); n >= 0 && err == nil; n-- {
					path := splice.Path{"mcp", []string{"old", "a", "b"}[random.IntN(3)]}
					if random.IntN(3) == 0 {
						err = f.Delete(path)
					} else {
						err = f.Set(path, map[string]any{"command": fmt.Sprint(random.IntN(30)), "TOKEN": fmt.Sprint("t", random.IntN(3))})
					}
				}
				return err
			})).ID != 0
			if changed {
				states = append(states, before)
			}
		}
		for i := len(states) - 1; i >= 0; i-- {
			w.must(w.rollback(0, false))
			w.equal(w.read(name), states[i])
		}
	}
}

func TestRollbackKeepsARotatedSecretOutOfTheFile(t *testing.T) {
	for _, editedSince := range []bool{false, true} {
		w := newWorld(t)
		w.write("a.json", `{"n": 1, "mcp": {"a": {"TOKEN": "old-value"}}}`)
		w.run(w.set("a.json", "mcp.a", server("x")))
		if editedSince {
			w.change("a.json", `"n": 1`, `"n": 2`)
		}
		for name := range w.vault.values {
			w.vault.values[name] = "new-value"
		}
		before := w.tree()
		w.fails(w.rollback(0, false), "has a new value since; pass --force")
		w.equal(w.tree(), before)
		w.must(w.rollback(0, true))
		w.equal(strings.Contains(w.read("a.json"), "new-value"), true)
	}
}
