package splice

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseErrors(t *testing.T) {
	deep := strings.Repeat("[", 100_000)
	tests := []struct {
		syntax     Syntax
		text, want string
	}{
		{JSON, `{"é":"hunter2" "b":1}`, "line 1, column 16: expected a comma or }"},
		{JSON, bom + "{\r\n// hunter2\r\n}", "line 2, column 1: comments are not allowed"},
		{JSON, `{"a":[1,]}`, "column 8: a trailing comma is not allowed"},
		{JSON, `{"a":hunter2}`, "column 6: expected a value"},
		{JSON, `{"a":"C:\hunter2"}`, "column 9: invalid escape"},
		{JSON, "{\"a\":\"hunter2\n}", "column 6: the string is not closed"},
		{JSON, `{"a":{`, "the file ends too early"},
		{JSON, `{"a":1.}`, "invalid number"},
		{JSON, `{} hunter2`, "column 4: unexpected text after the end"},
		{JSON, "{\"a\":\u00a01}", "column 6: a no-break space"},
		{JSONC, "// c\r{\"a\": 1}\r", "column 5: a line ends in a lone carriage return"},
		{TOML, "a = 1\rb = 2\r", "column 6: a line ends in a lone carriage return"},
		{JSON, deep, "limit of 200 levels"},
		{JSONC, `{} /* hunter2`, "column 4: the comment is never closed"},
		{JSONC, "\xff\xfe{\x00}\x00", "UTF-16; save it as UTF-8"},
		{JSONC, "\x00{\x00}", "UTF-16; save it as UTF-8"},
		{TOML, "\xff\xfe\x00\x00", "UTF-32; save it as UTF-8"},
		{TOML, bom + "a = 1\nb = hunter2", "line 2, column 5: invalid key, number or date"},
		{TOML, "a = 1\nb = \"C:\\Users\\hunter2\"", "invalid escape"},
		{TOML, "a = \"hunter2\xe9\"", "not valid UTF-8"},
		{JSON, "{\n\"é\": \"hunter2\xe9\"}", "line 2, column 14: the file is not valid UTF-8"},
		{JSON, bom + "{\"Jos\xe9\": 1}", "line 1, column 6: the file is not valid UTF-8"},
		{JSON, "{\"a\": \"\ufffd\xc3", "column 9: the file is not valid UTF-8"},
		{JSONC, "{}\n// Jos\xe9", "line 2, column 7: the file is not valid UTF-8"},
		{YAML, "\xff\xfea\x00:\x00", "UTF-16; save it as UTF-8"},
		{TOML, "a = 1 hunter2", "column 7: expected the end of the line"},
		{TOML, "[hunter2", "expected ]"},
		{TOML, "[s.hunter2]\n\n[s.'hunter2']", "on line 1 and again on line 3"},
		{TOML, "[s]\nenv = {}\n[s.env]", "on line 2 and again on line 3"},
		{TOML, "s = {}\n[s.a]", "on line 1 and again on line 2"},
		{TOML, "s.a = 1\n[s]", "on line 1 and again on line 2"},
		{TOML, "s = {\nhunter2 = 1,\nhunter2 = 2}", "on line 2 and again on line 3"},
		{TOML, strings.Repeat("#", MaxTOMLSize+1), "limit of 16 MiB for TOML"},
		{TOML, strings.Repeat("[[k]]\n[k"+strings.Repeat(".a", 190)+"]\n", 2000), "too many keys"},
		{TOML, "[[" + strings.Repeat("k", 100_000) + "]]\na = [" + strings.Repeat("{b = 1},", 10_000) + "]", "too many keys"},
		{TOML, "a = " + deep, "limit of 200 levels"},
		{TOML, strings.Repeat("a.", 100_000) + "a = 1", "limit of 200 levels"},
	}
	for _, tt := range tests {
		_, err := Parse(tt.syntax, []byte(tt.text))
		var fault *Error
		if !errors.As(err, &fault) || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s %.40q: got %v, want %q", tt.syntax, tt.text, err, tt.want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	if _, err := Parse(JSON, make([]byte, MaxSize+1)); err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestItemLimit(t *testing.T) {
	elements := strings.Repeat("1,", MaxItems) + "1"
	for syntax, text := range map[Syntax]string{TOML: "a = [" + elements + "]", YAML: "a: [" + elements + "]"} {
		if _, err := Parse(syntax, []byte(text)); !errors.Is(err, errTooManyItems) {
			t.Errorf("%s: got %v", syntax, err)
		}
	}

	document, err := Parse(JSON, []byte(`{"small": 1, "large": {"list": [`+elements+`]}}`))
	if err != nil {
		t.Fatal(err)
	}
	if keys, err := document.Keys(Path{"large"}); err != nil || len(keys) != 1 {
		t.Errorf("the keys beside a long list are %v, %v", keys, err)
	}
	for _, path := range []Path{nil, {"large"}, {"large", "list", "name"}} {
		if _, _, err := document.Get(path); err == nil || !strings.Contains(err.Error(), "over 200000 keys") {
			t.Errorf("%v: got %v", path, err)
		}
	}
}

func TestEditPastTheItemLimitNamesIt(t *testing.T) {
	document, err := Parse(TOML, []byte("a = ["+strings.Repeat("1,", MaxItems-1)+"]\n"))
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Set(Path{"b"}, 1); err != nil {
		t.Fatal(err)
	}
	if _, err := document.Spans(); err == nil || !strings.HasPrefix(err.Error(), "with this change, the file has over") {
		t.Errorf("got %v", err)
	}
}

func TestReading(t *testing.T) {
	for syntax, text := range map[Syntax]string{
		JSONC: "{\"s\": {\n\"z\": {\"args\": [\"a//b\", 1, 2.5, true,]},\n/* c */\n\"a\": {}}}",
		TOML:  "\n[s.z]\nargs = ['a//b', 0x1, 2.5, true]\n[s.a]",
	} {
		d := parse(t, syntax, text)
		value, found, err := d.Get(Path{"s", "z"})
		if want := map[string]any{"args": []any{"a//b", int64(1), 2.5, true}}; err != nil || !found || !reflect.DeepEqual(value, want) {
			t.Errorf("%s: Get = %#v, %v, %v", syntax, value, found, err)
		}
		must(t, d.Set(Path{"s", "new"}, Object{}))
		if keys, err := d.Keys(Path{"s"}); err != nil || !slices.Equal(keys, []string{"z", "a", "new"}) {
			t.Errorf("%s: Keys = %q, %v", syntax, keys, err)
		}
		if keys, err := d.Keys(Path{"none"}); keys != nil || err != nil {
			t.Errorf("%s: Keys of an absent path = %q, %v", syntax, keys, err)
		}
		if _, err := d.Keys(Path{"s", "z", "args"}); err != nil {
			t.Errorf("%s: Keys of an array: %v", syntax, err)
		}
		for name, want := range map[string]int{"z": 2, "a": 4, "new": 0, "none": 0} {
			if got := d.Line(Path{"s", name}); got != want {
				t.Errorf("%s: Line(%s) = %d, want %d", syntax, name, got, want)
			}
		}
	}
	if got := parse(t, TOML, strings.Repeat("\n", 3*lineBlock)+"a = 1").Line(Path{"a"}); got != 3*lineBlock+1 {
		t.Errorf("Line far into the file = %d", got)
	}
}

func TestFeatures(t *testing.T) {
	tests := []struct {
		syntax Syntax
		text   string
		want   Features
	}{
		{JSONC, `{"a": "// ,}"}`, Features{}},
		{JSONC, `{"a": [1,]}`, Features{TrailingCommas: true}},
		{JSONC, bom + "// c", Features{BOM: true, Comments: true, Blank: true}},
		{JSON, " \n", Features{Blank: true}},
		{TOML, bom + "a = [1,] # c", Features{BOM: true, Comments: true}},
	}
	for _, tt := range tests {
		if got := parse(t, tt.syntax, tt.text).Features(); got != tt.want {
			t.Errorf("%q: got %+v, want %+v", tt.text, got, tt.want)
		}
	}
}

func TestEqual(t *testing.T) {
	tests := []struct {
		a, b any
		want bool
	}{
		{30, 30.0, true},
		{30, "30", false},
		{int64(1<<53 + 1), float64(1 << 53), false},
		{math.NaN(), math.NaN(), true},
		{Object{{"b", "2"}, {"a", "1"}}, map[string]string{"a": "1", "b": "2"}, true},
		{Object{{"a", nil}}, Object{{"b", nil}}, false},
		{[]string{"a", "b"}, []any{"b", "a"}, false},
		{[]string(nil), []any{}, true},
		{[]any{}, Object{}, false},
		{time.Unix(0, 0).UTC(), time.Unix(0, 0).In(time.FixedZone("", 3600)), true},
	}
	for _, tt := range tests {
		if Equal(tt.a, tt.b) != tt.want || Equal(tt.b, tt.a) != tt.want {
			t.Errorf("Equal(%#v, %#v) is not %v", tt.a, tt.b, tt.want)
		}
	}
}
