package splice

import "testing"

func parse(t testing.TB, syntax Syntax, text string) *Document {
	t.Helper()
	d, err := Parse(syntax, []byte(text))
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func edited(t testing.TB, d *Document) string {
	t.Helper()
	spans, err := d.Spans()
	if err != nil {
		t.Fatalf("Spans of %q: %v", d.src.data, err)
	}
	return string(Apply(d.src.data, spans))
}

func TestInsertThenRemove(t *testing.T) {
	entry := Object{{"run", "a && b"}, {"args", []string{"x", "y"}}}
	tests := []struct {
		name          string
		syntax        Syntax
		before, after string
	}{
		{"empty file", JSON, "", "{\n  \"s\": {\n    \"n\": {\n      \"run\": \"a && b\",\n      \"args\": [\"x\", \"y\"]\n    }\n  }\n}\n"},
		{"one line", JSON, `{"z":1,"s":{}}`, `{"z":1,"s":{"n":{"run":"a && b","args":["x","y"]}}}`},
		{"one line with spaces", JSON, `{ "s": { "a": 1 } }`, `{ "s": { "a": 1, "n": {"run": "a && b", "args": ["x", "y"]} } }`},
		{"mark, tabs and CRLF", JSON, bom + "{\r\n\t\"s\": { }\r\n}",
			bom + "{\r\n\t\"s\": {\r\n\t\t\"n\": {\r\n\t\t\t\"run\": \"a && b\",\r\n\t\t\t\"args\": [\"x\", \"y\"]\r\n\t\t}\r\n\t}\r\n}"},
		{"comments after the last member", JSONC, "{\"s\": {\n \"a\": 1 // one\n // end\n}} // eof",
			"{\"s\": {\n \"a\": 1, // one\n // end\n \"n\": {\n  \"run\": \"a && b\",\n  \"args\": [\"x\", \"y\"]\n }\n}} // eof"},
		{"trailing commas", JSONC, "{\n \"s\": {},\n}\n", "{\n \"s\": {\n  \"n\": {\n   \"run\": \"a && b\",\n   \"args\": [\"x\", \"y\"],\n  },\n },\n}\n"},
		{"empty TOML", TOML, "", "[s.n]\nrun = \"a && b\"\nargs = [\"x\", \"y\"]\n"},
		{"no final newline", TOML, bom + "a = 1\r\n# end", bom + "a = 1\r\n# end\r\n\r\n[s.n]\r\nrun = \"a && b\"\r\nargs = [\"x\", \"y\"]"},
		{"after the last sibling", TOML, "[s.a]\n  x = 1\n[s.a.env]\n  y = 1\n  # z = 2\n\n# other\n[o]\n",
			"[s.a]\n  x = 1\n[s.a.env]\n  y = 1\n  # z = 2\n\n[s.n]\n  run = \"a && b\"\n  args = [\"x\", \"y\"]\n\n# other\n[o]\n"},
		{"inline", TOML, "s = {} # none\n", "s = { n = { run = \"a && b\", args = [\"x\", \"y\"] } } # none\n"},
		{"inline over lines", TOML, "s = {\n\ta = 1, # one\n}\n", "s = {\n\ta = 1, # one\n\tn = { run = \"a && b\", args = [\"x\", \"y\"] },\n}\n"},
		{"dotted", TOML, "s.a.x = 1\nz = 2\n", "s.a.x = 1\ns.n = { run = \"a && b\", args = [\"x\", \"y\"] }\nz = 2\n"},
		{"array of tables", TOML, "[[s]]\nname = 'a'\n[o]\n", "[[s]]\nname = 'a'\n\n[[s]]\nname = \"n\"\nrun = \"a && b\"\nargs = [\"x\", \"y\"]\n[o]\n"},
		{"list", JSON, `{"s":[{"name":"a"}]}`, `{"s":[{"name":"a"},{"name":"n","run":"a && b","args":["x","y"]}]}`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d := parse(t, tt.syntax, tt.before)
			vacancy := d.Vacancy(Path{"s"})
			must(t, d.Set(Path{"s", "n"}, entry))
			if got := edited(t, d); got != tt.after {
				t.Fatalf("after Set:\n got %q\nwant %q", got, tt.after)
			}
			d = parse(t, tt.syntax, tt.after)
			must(t, d.Delete(Path{"s", "n"}))
			must(t, d.Vacate(Path{"s"}, vacancy))
			if got := edited(t, d); got != tt.before {
				t.Errorf("after Delete:\n got %q\nwant %q", got, tt.before)
			}
		})
	}
}
