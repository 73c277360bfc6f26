package proc

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestWithExtensions(t *testing.T) {
	for command, want := range map[string][]string{
		"npx":        {"npx.exe", "npx.cmd"},
		"NPX.CMD":    {"NPX.CMD"},
		"python3.12": {"python3.12.exe", "python3.12.cmd"},
	} {
		if got := withExtensions(command, ".EXE;.JS;;.CMD"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	if !slices.Equal(withExtensions("node.exe", ".CMD"), []string{"node.exe"}) || !slices.Contains(withExtensions("node", ".CPL"), "node.exe") {
		t.Error("an odd PATHEXT hides a program")
	}
	if !isBatch(`C:\npx.CMD. `) || isBatch(`C:\cmd.exe`) {
		t.Error("batch files are told by their extension, as Windows reads it")
	}
}

func TestBatchCommandLine(t *testing.T) {
	got, err := batchCommandLine(`C:\Program Files\npx.cmd`, []string{"-y", "Team Notes", "", `a"&b`, `C:\dir\`, "%PATH%", "a&b"})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.cmd" -y "Team Notes" "" "a""&b" "C:\dir\\" "%%cd:~,%PATH%%cd:~,%" "a&b""`
	if got != want || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if _, err := batchCommandLine("npx.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break, at which cmd stops reading, was accepted")
	}
}

func TestBatchArgumentsStayText(t *testing.T) {
	const alphabet = `a "\&|<>^%!()`
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		arg := make([]byte, random.IntN(8))
		for i := range arg {
			arg[i] = alphabet[random.IntN(len(alphabet))]
		}
		checkBatchQuoting(t, string(arg))
	}
}

func FuzzBatchQuoting(f *testing.F) {
	f.Add(`a\"&%PATH%\`)
	f.Fuzz(checkBatchQuoting)
}

// The model is cmd's rule that each quote toggles quoting, followed by the C runtime's rules for one argument.
func checkBatchQuoting(t *testing.T, arg string) {
	line := strings.ReplaceAll(quoteForBatch(arg), "%cd:~,%", "")
	parts := strings.Split(line, `"`)
	for i := 0; i < len(parts); i += 2 {
		if parts[i] != "" || len(parts)%2 == 0 {
			t.Fatalf("%s leaves text outside quotes: %s", arg, line)
		}
	}
	read := ""
	for rest := line[1:]; rest != ""; {
		text, after, _ := strings.Cut(rest, `"`)
		bare := strings.TrimRight(text, `\`)
		backslashes := len(text) - len(bare)
		if backslashes%2 == 1 {
			t.Fatalf("%s escapes a quote in a way that cmd does not know: %s", arg, line)
		}
		read += bare + strings.Repeat(`\`, backslashes/2)
		var doubled bool
		if rest, doubled = strings.CutPrefix(after, `"`); doubled {
			read += `"`
		}
	}
	if read != arg {
		t.Fatalf("%s is read back as %s", arg, read)
	}
}
