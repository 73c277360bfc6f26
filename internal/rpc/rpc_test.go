package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const reply = `{"jsonrpc":"2.0","id":1,"result":{"text":"}\"\\"}}`

func TestCut(t *testing.T) {
	for _, want := range [][3]string{
		{"", reply, ""},
		{"", `{ "id" : "a" , "jsonrpc" : "2.0" , "error" : {} }`, ""},
		{"", "[" + reply + ", " + reply + "]", ""},
		{"", reply, reply},
		{"", reply, "done"},
		{"\uFEFF", reply, ""},
		{"[env] {3 values}...", reply, ""},
		{strings.Repeat("\x1b[0m", 50), reply, ""},
		{`{"level":"info"}`, reply, ""},
		{`{"level":"info","id":1,"method":"GET"}`, "", ""},
		{`{"sent":` + reply + `}`, "", ""},
		{`{"jsonrpc":"2.0"}`, "", ""},
		{reply[:len(reply)-1], "", ""},
		{"[] {} [1] [{}]", "", ""},
		{strings.Repeat("[{", 1<<20), "", ""},
	} {
		before, message, after := Cut([]byte(strings.Join(want[:], "") + " \t\r"))
		if got := [3]string{string(before), string(message), string(after)}; got != want {
			t.Errorf("got %.200q, want %.200q", got, want)
		}
	}
}

func TestPeekAgreesWithADecoderInAnyOrderAndSize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 2000 {
		payload := `{"text":"` + pick("", strings.Repeat(`\"id\":7,\\`, 2048)) + `","jsonrpc":"2.0","id":99}`
		members := []string{`"jsonrpc":"2.0"`, `"id":` + pick("0", `"a\"}"`, "9007199254740993"), `"result":` + payload}
		if random.IntN(2) == 0 {
			members = append(members[:1+random.IntN(2)], `"method":"tools/call"`, `"params":`+payload)
		}
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		message := []byte("{" + strings.Join(members, pick(",", ", ")) + "}")
		var want struct {
			ID     json.RawMessage
			Method string
		}
		if err := json.Unmarshal(message, &want); err != nil {
			t.Fatal(err)
		}
		if got, end := peek(message); !bytes.Equal(got.ID, want.ID) || !got.Calls(want.Method) || !got.isMessage() || end != len(message) {
			t.Fatalf("%.80q: got id %s and method %s", members, got.ID, got.Method)
		}
	}
}

func TestSpellingsOfOneValueMatch(t *testing.T) {
	if Key([]byte("1.0")) != Key([]byte("1")) || Key([]byte(`"\u00e9"`)) != Key([]byte(`"é"`)) || Key([]byte(`"1"`)) == Key([]byte("1")) {
		t.Error("ids must match by value and type")
	}
	if !Peek([]byte(`{"method":"tools\/call"}`)).Calls("tools/call") {
		t.Error("an escaped method was not recognised")
	}
}

func FuzzCut(f *testing.F) {
	f.Add([]byte("x" + reply))
	f.Add([]byte("[" + reply + ",1]"))
	f.Fuzz(func(t *testing.T, line []byte) {
		_, message, after := Cut(line)
		if !bytes.Contains(line, slices.Concat(message, after)) {
			t.Errorf("Cut made up %q and %q", message, after)
		}
		for member := range Messages(line) {
			if response := ErrorResponse(Peek(member).ID, CodeInternalError, string(line)); !json.Valid(response) {
				t.Errorf("invalid response %q", response)
			}
		}
	})
}

func TestLineReaderAgreesWithSplit(t *testing.T) {
	const limit = 9000
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var input string
		var lines []string
		for i := range 6 {
			line := strings.Repeat(string(rune('a'+i)), []int{0, 1, 4095, 4096, limit, limit + 1, limit + 2, 5 * limit}[random.IntN(8)])
			lines = append(lines, line)
			input += line + []string{"\n", "\r\n"}[random.IntN(2)]
		}
		wrap := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}[random.IntN(3)]
		reader := NewLineReader(wrap(strings.NewReader(input+"last")), limit)
		for _, want := range append(lines, "last") {
			got, err := reader.Next()
			if string(got) != want[:min(len(want), limit)] || errors.Is(err, ErrTooLong) != (len(want) > limit) {
				t.Fatalf("got %d bytes and %v for a line of %d", len(got), err, len(want))
			}
		}
		if _, err := reader.Next(); !errors.Is(err, io.EOF) || len(reader.buffer) > limit+2 {
			t.Fatalf("ended with %v and a buffer of %d bytes", err, len(reader.buffer))
		}
	}
}
