//go:build bench

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/lsp"
	"toolctl/internal/testkit"
)

// languageServer says how a bare client gets one file's diagnostics by the server's quickest way.
type languageServer struct {
	command, language, file string
	// function is numbered twice, and mistake once.
	function, mistake string
	manifest          testkit.File
	method            string
	// requests have the file's URI put in.
	requests []string
}

const tsserver = `{"command":"typescript.tsserverRequest","arguments":["%s",{"file":%%q}]}`

var (
	pyright = languageServer{
		"pyright-langserver", "python", "main.py", "def f%d(a: int) -> str:\n    return str(a + %d).upper()\n", "print(gone%d)\n",
		testkit.File{Name: "pyrightconfig.json", Content: "{}"}, "textDocument/diagnostic", []string{`{"textDocument":{"uri":%q}}`},
	}
	typescript = languageServer{
		"typescript-language-server", "typescript", "main.ts", "export function f%d(a: number): string {\n  return String(a + %d).toUpperCase();\n}\n", "gone%d;\n",
		testkit.File{Name: "tsconfig.json", Content: "{}"}, "workspace/executeCommand",
		[]string{fmt.Sprintf(tsserver, "syntacticDiagnosticsSync"), fmt.Sprintf(tsserver, "semanticDiagnosticsSync")},
	}
)

func (s languageServer) source() (text string) {
	for i := range 100 {
		text += fmt.Sprintf(s.function, i, i)
	}
	return text
}

// projects gives each client a folder of its own, so that no server works on another's edits.
func (s languageServer) projects(folders ...string) (files []testkit.File) {
	for _, folder := range folders {
		files = append(files, testkit.File{Name: folder + s.file, Content: s.source()}, testkit.File{Name: folder + s.manifest.Name, Content: s.manifest.Content})
	}
	return files
}

func (s languageServer) bridgeCall() string {
	return fmt.Sprintf(`{"name":"lsp_diagnostics","arguments":{"file":%q}}`, s.file)
}

func checkMistake(answer string, number int) error {
	if !strings.Contains(answer, fmt.Sprint("gone", number)) {
		return fmt.Errorf("the answer lacks the mistake: %.300s", answer)
	}
	return nil
}

func measureLSP(l *lab) ([]result, error) {
	var results []result
	for _, c := range []struct {
		server     languageServer
		otherFiles int
	}{{pyright, 0}, {typescript, 0}, {typescript, 50_000}} {
		lines, err := measureLanguageServer(l, c.server, c.otherFiles)
		if err != nil {
			return results, fmt.Errorf("%s: %w", c.server.command, err)
		}
		results = append(results, lines...)
	}
	return results, nil
}

func measureLanguageServer(l *lab, server languageServer, otherFiles int) ([]result, error) {
	home, err := l.newHome()
	if err != nil {
		return nil, err
	}
	source, files := server.source(), server.projects("project/", "bare/")
	for i := range otherFiles {
		files = append(files, testkit.File{Name: fmt.Sprintf("project/data/%d/note-%d.txt", i/25, i)})
	}
	if err := home.WriteFiles(files); err != nil {
		return nil, err
	}
	bridge, err := connect(home.Command(l.toolctl, "lsp", "serve", "--root", home.Project))
	if err != nil {
		return nil, err
	}
	defer bridge.close()
	bare, err := startBareClient(home, server, source)
	if err != nil {
		return nil, err
	}
	defer bare.close()

	edits, bridgeEdit := 1000, 0
	edit := func() string {
		edits++
		return source + fmt.Sprintf(server.mistake, edits)
	}
	ask := func() (time.Duration, error) {
		outcome, elapsed, err := bridge.call("tools/call", server.bridgeCall())
		if err != nil {
			return 0, err
		}
		return elapsed, checkMistake(outcome.Raw, bridgeEdit)
	}
	times, err := medians(51, func() (time.Duration, error) {
		if err := home.Write("project/"+server.file, edit()); err != nil {
			return 0, err
		}
		bridgeEdit = edits
		return ask()
	}, func() (time.Duration, error) {
		text := edit()
		start := time.Now()
		answer, err := bare.diagnose(server, text, edits)
		if err != nil {
			return 0, err
		}
		return time.Since(start), checkMistake(answer, edits)
	})
	if err != nil {
		return nil, err
	}
	repeated, err := medians(201, ask)
	if err != nil {
		return nil, err
	}
	label := server.language
	if otherFiles > 0 {
		label += fmt.Sprintf(", %d files", otherFiles)
	}
	megabytes, err := l.memory()
	return []result{
		againstFloor("edit to diagnostics, "+label, times[0], times[1], 1.1*mayRise),
		againstFloor("repeated diagnostics, "+label, repeated[0], times[1], 0.1),
		memoryLine("memory of lsp serve, "+label, megabytes),
	}, err
}

// bareClient is the least LSP client that works. It keeps one file open and never looks at the disk.
type bareClient struct {
	server *exec.Cmd
	in     io.WriteCloser
	out    *textproto.Reader
	uri    string
}

func startBareClient(home *testkit.Home, server languageServer, text string) (*bareClient, error) {
	root := home.Path("bare")
	c := &bareClient{server: home.Command(server.command, "--stdio"), uri: lsp.URI(filepath.Join(root, server.file))}
	c.server.Dir, c.server.Stderr = root, os.Stderr
	out, err := c.server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if c.in, err = c.server.StdinPipe(); err != nil {
		return nil, err
	}
	c.out = textproto.NewReader(bufio.NewReader(out))
	if err := c.server.Start(); err != nil {
		return nil, err
	}
	options, _ := json.Marshal(lsp.TypeScriptOptions()) // pyright has no use for them
	c.send(`"id":0,"method":"initialize","params":{"processId":%d,"rootUri":%[2]q,"workspaceFolders":[{"uri":%[2]q,"name":"bare"}],
		"initializationOptions":%s,"capabilities":{"textDocument":{"diagnostic":{"dynamicRegistration":true}}}}`, os.Getpid(), lsp.URI(root), options)
	if _, err := c.responses(1); err != nil {
		c.close()
		return nil, err
	}
	c.send(`"method":"initialized","params":{}`)
	c.send(`"method":"textDocument/didOpen","params":{"textDocument":{"uri":%q,"languageId":%q,"version":1,"text":%q}}`, c.uri, server.language, text)
	return c, nil
}

// send leaves it to the next read to notice a server that is gone.
func (c *bareClient) send(format string, args ...any) {
	message := `{"jsonrpc":"2.0",` + fmt.Sprintf(format, args...) + "}"
	_, _ = fmt.Fprintf(c.in, "Content-Length: %d\r\n\r\n%s", len(message), message)
}

// responses joins the next count responses, and answers the server's requests with null.
func (c *bareClient) responses(count int) (joined string, err error) {
	for count > 0 {
		header, err := c.out.ReadMIMEHeader()
		if err != nil {
			return "", err
		}
		size, _ := strconv.Atoi(header.Get("Content-Length"))
		body := make([]byte, size)
		if _, err := io.ReadFull(c.out.R, body); err != nil {
			return "", err
		}
		switch id := gjson.GetBytes(body, "id"); {
		case !gjson.GetBytes(body, "method").Exists():
			joined += string(body)
			count--
		case id.Exists():
			c.send(`"id":%s,"result":null`, id.Raw)
		}
	}
	return joined, nil
}

func (c *bareClient) diagnose(server languageServer, text string, version int) (string, error) {
	c.send(`"method":"textDocument/didChange","params":{"textDocument":{"uri":%q,"version":%d},"contentChanges":[{"text":%q}]}`, c.uri, version, text)
	for i, params := range server.requests {
		c.send(`"id":"%d-%d","method":%q,"params":%s`, version, i, server.method, fmt.Sprintf(params, c.uri))
	}
	return c.responses(len(server.requests))
}

func (c *bareClient) close() {
	c.in.Close()
	_ = c.server.Wait() // every answer was checked
}
