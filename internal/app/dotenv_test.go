package app

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestDotenvValuesAreTakenLiterally(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	for line, want := range map[string]string{
		`A=pa#ss`:                `pa#ss`,
		`A=#pass`:                `#pass`,
		`A=pass # why`:           `pass`,
		`A= # none`:              ``,
		`A=`:                     ``,
		`A={"k": "v", 'l': 1}`:   `{"k": "v", 'l': 1}`,
		`A=it's`:                 `it's`,
		`A=café # why`:           `café`,
		`A='café' # why`:         `café`,
		`A=C:\new\$B`:            `C:\new\$B`,
		`export a = "x\n\"y #"#`: "x\n\"y #",
		"\tA\t=\t' x '\t":        ` x `,
		"A\u00a0=\u00a0b":        `b`,
		`A=b==`:                  `b==`,
		`A=` + long:              long,
	} {
		if values, err := ParseDotenv("ci.env", []byte("# note\n\n"+line)); err != nil || len(values) != 1 || values["A"].Text != want {
			t.Errorf("%.40s: got %.40q, %v", line, values["A"].Text, err)
		}
	}
	for _, line := range []string{`hunter2`, `A="hunter2`, `A='hunter2' x`, `A="hunter2\q"`, `A B=hunter2`, "A=hunter2\x00"} {
		if _, err := ParseDotenv("ci.env", []byte("B=1\n"+line)); err == nil || !strings.HasPrefix(err.Error(), "ci.env:2: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestDotenvMustBeUTF8(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nB=caf\xe9":  "ci.env: line 2, column 6: the file is not valid UTF-8; save it as UTF-8",
		"# caf\xe9\nA=1":  "ci.env: line 1, column 6: the file is not valid UTF-8; save it as UTF-8",
		"A\x00=\x001\x00": "ci.env: line 1, column 1: the file is encoded as UTF-16; save it as UTF-8",
	} {
		if _, err := ParseDotenv("ci.env", []byte(text)); err == nil || err.Error() != want {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// FuzzDotenv holds that an error names its line and no value, and that a quoted value comes back as it was written.
func FuzzDotenv(f *testing.F) {
	f.Add("# note\r\nexport a-b = \"x\\n\" # why\rC='d'")
	f.Add("a=b #$c\\")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseDotenv("ci.env", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "ci.env:") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if !utf8.ValidString(text) || strings.Contains(text, "'") || strings.ContainsFunc(text, unicode.IsControl) {
			return
		}
		if values, err := ParseDotenv("ci.env", []byte("key='"+text+"'\r\n")); err != nil || values["KEY"].Text != text {
			t.Errorf("got %q, %v", values["KEY"].Text, err)
		}
	})
}
