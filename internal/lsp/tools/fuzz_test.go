package tools

import (
	"strings"
	"testing"
)

// Whatever a model asks and a language server replies, there is an answer, and a failure has a code.
func FuzzAsk(f *testing.F) {
	f.Add(atN, `{"uri":"ROOT/a.go","range":`+span(0, 12, 13)+`}`)
	f.Add(`{"symbol":"(*List[T]).n"}`, `[{"name":"n","containerName":"List","location":{"uri":"ROOT/a.go"},"children":[{"name":"s"}]}]`)
	f.Add(`{"file":"a.go","line":2,"symbol":"use.n","newName":"m"}`, `{"changes":{"ROOT/a.go":[{"range":`+span(1, 4, 5)+`,"newText":"m\n"}]}}`)
	f.Add(`{"query":"n","limit":1}`, `[{"name":"n","location":{"uri":"ROOT/a.go","range":`+span(-1, 99, -5)+`}}]`)
	engine := newScripted(f, map[string]string{"a.go": source}, map[string]string{})
	f.Fuzz(func(t *testing.T, arguments, reply string) {
		for method := range strings.FieldsSeq("definition references implementation hover rename documentSymbol prepareCallHierarchy symbol incomingCalls outgoingCalls") {
			for _, prefix := range []string{"textDocument/", "workspace/", "callHierarchy/"} {
				engine.replies[prefix+method] = reply
			}
		}
		for _, tool := range All() {
			if answer := engine.ask(t, tool.Command(), arguments); answer.Data == nil || (answer.Failure != "") != (answer.Data["code"] != nil) {
				t.Errorf("%s answered %+v", tool.Name, answer)
			}
		}
	})
}
