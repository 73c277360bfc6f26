package txn

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func BenchmarkEightFiles(b *testing.B) {
	for _, past := range []int{0, 10_000} {
		b.Run(fmt.Sprint("history=", past), func(b *testing.B) {
			w := newWorld(b)
			w.run(w.set("first.json", "a", 1))
			for id := 2; id <= past; id++ {
				w.must(os.Link(w.journal.recordPath(1), w.journal.recordPath(id)))
			}
			for i := range 8 {
				w.write(fmt.Sprint(i, "/a.json"), livedIn["tabs.json"])
			}
			for n := 0; b.Loop(); n++ {
				var edits []step
				for i := range 8 {
					edits = append(edits, w.set(fmt.Sprint(i, "/a.json"), "mcp.new", server(fmt.Sprint(n))))
				}
				w.run(edits...)
			}
		})
	}
}

func BenchmarkManyEntries(b *testing.B) {
	for _, count := range []int{1000, 4000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b)
			w.journal.Vault = nil
			for n := 0; b.Loop(); n++ {
				w.run(w.with("a.json", Options{}, func(f *File) error {
					for i := range count {
						w.must(f.Set([]string{"mcp", fmt.Sprint("s", i)}, server(fmt.Sprint(n))))
					}
					return nil
				}))
			}
		})
	}
}

func BenchmarkLargeFile(b *testing.B) {
	for _, megabytes := range []int{5, 50} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			w := newWorld(b)
			line := `    "` + strings.Repeat("x", 92) + "\",\n"
			w.write("a.json", "{\n  \"history\": [\n"+strings.Repeat(line, megabytes*10_000)+"    0\n  ]\n}\n")
			for n := 0; b.Loop(); n++ {
				w.run(w.set("a.json", "mcp.new", server(fmt.Sprint(n))))
			}
		})
	}
}
