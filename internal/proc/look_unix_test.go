//go:build unix

package proc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolctl/internal/problem"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		mode := os.FileMode(0o700)
		if strings.HasPrefix(name, "plain/") {
			mode = 0o600
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), mode)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFailedStartNamesItsCause(t *testing.T) {
	files := map[string]string{
		"plain/tool": "#!/bin/sh\n", "bin/runner": "#!/bin/sh\n",
		"direct": "#!/no/such/python\n", "through-env": "#!/usr/bin/env nodejs9\n", "split": "#!/usr/bin/env -S deno9 run\n",
		"crlf": "#!/bin/sh\r\n", "env-crlf": "#!/usr/bin/env runner\r\n", "bom": "\uFEFF#!/bin/sh\n", "text": "print(1)\n",
	}
	type test struct {
		command, dir string
		cause        problem.Cause
		says         string
	}
	tests := []test{
		{"absent", "", CommandMissing, "not found in PATH"},
		{"sh", "", CommandMissing, "not found in PATH"},
		{"", "", CommandMissing, "empty"},
		{"./absent", "", CommandMissing, "does not exist"},
		{"~/tool", "", CommandMissing, "expands ~"},
		{"runner --key hunter2 a/b", "", CommandMissing, `set command to "runner"`},
		{"./bin/runner --key hunter2", "", CommandMissing, "whole command line"},
		{"tool", "", NotExecutable, "run chmod +x "},
		{"./bin", "", NotExecutable, "is a folder"},
		{"./bom", "", NotExecutable, "byte order mark"},
		{"./text", "", NotExecutable, "#! line"},
		{"./direct", "", InterpreterMissing, "/no/such/python"},
		{"./through-env", "", InterpreterMissing, `"nodejs9"`},
		{"./split", "", InterpreterMissing, `"deno9"`},
		{"./crlf", "", InterpreterMissing, "CRLF"},
		{"./env-crlf", "", InterpreterMissing, "CRLF"},
		{"runner", "gone", FolderMissing, "gone"},
		{"runner", "text", FolderMissing, "not a folder"},
	}
	if loader := loaderOf("/bin/sh"); loader != "" {
		program, _ := os.ReadFile("/bin/sh")
		absent := loader[:len(loader)-1] + "X"
		files["foreign"] = string(bytes.Replace(program, []byte(loader), []byte(absent), 1))
		tests = append(tests, test{"./foreign", "", InterpreterMissing, absent})
	}
	dir := folderWith(t, files)
	for _, test := range tests {
		_, err := Start(Spec{Command: test.command, Dir: filepath.Join(dir, test.dir), Env: []string{"PATH=plain:bin"}})
		refusal, ok := errors.AsType[*problem.Fault](err)
		if !ok || refusal.Cause != test.cause || refusal.Fix == "" || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s with %q", test.command, err, test.cause, test.says)
		}
	}
}

func TestCommandComesFromTheChildsPathAndFolder(t *testing.T) {
	dir := folderWith(t, map[string]string{"plain/my tool": "", "bin/my tool": "#!/bin/sh\nprintf '%s|' \"$@\" \"$A\" \"$HOME\" *"})
	p := start(t, Spec{Command: "my tool", Args: []string{"a b", "$A;", ""}, Dir: dir, Env: []string{"PATH=/absent", "PATH=plain:bin", "A=1"}})
	if out, _ := io.ReadAll(p.Stdout); string(out) != "a b|$A;||1||bin|plain|" {
		t.Errorf("got %q", out)
	}
}

func TestStraySeparatorInPathIsNotTheWorkingFolder(t *testing.T) {
	dir := folderWith(t, map[string]string{"tool": "#!/bin/sh\n"})
	for path, found := range map[string]bool{":/absent::": false, "/absent:.": true} {
		if _, err := Look(Spec{Command: "tool", Dir: dir, Env: []string{"PATH=" + path}}); (err == nil) != found {
			t.Errorf("PATH=%s: %v", path, err)
		}
	}
}
