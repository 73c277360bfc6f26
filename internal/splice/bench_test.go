package splice

import (
	"fmt"
	"strings"
	"testing"
)

var benchEntry = Object{{"command", "toolctl"}, {"args", []string{"run", "notes"}}, {"env", map[string]string{"A": "b"}}}

func serverFile(t testing.TB, syntax Syntax, start string, servers int) string {
	d := parse(t, syntax, start)
	for i := range servers {
		must(t, d.Set(Path{"servers", fmt.Sprint("s", i)}, benchEntry))
	}
	return edited(t, d)
}

// stateFile resembles an agent's file that also holds its history.
func stateFile(size int) string {
	item := `
    {
      "display": "please look at the \"failing\" test in internal/server and explain why it fails",
      "pastedContents": {},
      "cost": 0.0123,
      "done": true
    },`
	return "{\n  \"history\": [" + strings.Repeat(item, size/len(item)) + "0],\n  \"servers\": {}\n}\n"
}

func benchmarkSet(b *testing.B, syntax Syntax, text string) {
	data := []byte(text)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		d, err := Parse(syntax, data)
		must(b, err)
		must(b, d.Set(Path{"servers", "new"}, benchEntry))
		_, err = d.Spans()
		must(b, err)
	}
}

func BenchmarkSetInSmallFile(b *testing.B) {
	for _, syntax := range []Syntax{JSON, TOML, YAML} {
		b.Run(string(syntax), func(b *testing.B) { benchmarkSet(b, syntax, serverFile(b, syntax, "", 5)) })
	}
}

func BenchmarkSetIn50MB(b *testing.B) { benchmarkSet(b, JSON, stateFile(50<<20)) }

func BenchmarkSetGetDelete(b *testing.B) {
	for _, form := range []struct {
		name   string
		syntax Syntax
		start  string
	}{
		{"object", JSON, ""}, {"list", JSON, `{"servers": []}`}, {"tables", TOML, ""}, {"inline", TOML, "servers = {}"},
		{"dotted", TOML, "servers.a = 1"}, {"array of tables", TOML, "[[servers]]"},
		{"yaml map", YAML, ""}, {"yaml list", YAML, "servers: []"}, {"yaml brackets", YAML, "servers: {a: 1}"},
	} {
		for _, servers := range []int{1000, 4000} {
			b.Run(fmt.Sprint(form.name, "/", servers), func(b *testing.B) {
				for b.Loop() {
					d := parse(b, form.syntax, serverFile(b, form.syntax, form.start, servers))
					for i := range servers {
						path := Path{"servers", fmt.Sprint("s", i)}
						if _, found, _ := d.Get(path); !found || d.Line(path) == 0 {
							b.Fatal(path, "is missing")
						}
						must(b, d.Delete(path))
					}
					edited(b, d)
				}
			})
		}
	}
}
