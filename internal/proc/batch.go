package proc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The Windows rules in this file are pure, so that they are tested on every OS.

// withExtensions lists the file names that a command may stand for. A name without a program's extension
// is never one: npm puts a Unix script called npx beside npx.cmd.
func withExtensions(command, pathExt string) []string {
	// Windows opens the other kinds (.js, .vbs) through a file association, which gives no pipes.
	programs := []string{".com", ".exe", ".bat", ".cmd"}
	if slices.Contains(programs, strings.ToLower(filepath.Ext(command))) {
		return []string{command}
	}
	extensions := slices.DeleteFunc(strings.Split(strings.ToLower(pathExt), ";"), func(extension string) bool { return !slices.Contains(programs, extension) })
	if len(extensions) == 0 {
		extensions = programs
	}
	for i := range extensions {
		extensions[i] = command + extensions[i]
	}
	return extensions
}

func isBatch(path string) bool {
	path = strings.ToLower(strings.TrimRight(path, ". "))
	return strings.HasSuffix(path, ".cmd") || strings.HasSuffix(path, ".bat")
}

// batchCommandLine is the command line on which cmd.exe runs a batch file and leaves its arguments as text.
func batchCommandLine(path string, args []string) (string, error) {
	words := []string{quoteForBatch(path)}
	for i, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", cannotStart(NotExecutable,
				fmt.Sprintf("argument %d holds a line break or NUL, which the batch file %q cannot be given", i+1, path),
				"pass that value in env")
		}
		// Batch files compare %1 with bare words, so these stay bare.
		if arg == "" || strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@") != "" {
			arg = quoteForBatch(arg)
		}
		words = append(words, arg)
	}
	// No AutoRun commands, extensions on, no !NAME! expansion, and only the outer quotes are dropped.
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

// quoteForBatch keeps the whole of the text inside quotes as cmd counts them, both on its command line and again
// when a shim passes on %*, and in the form that the program at the end reads back.
func quoteForBatch(text string) string {
	quoted := []byte{'"'}
	backslashes := 0
	for _, c := range []byte(text) {
		switch c {
		case '"':
			quoted = append(quoted, strings.Repeat(`\`, backslashes)+`""`...)
		case '%':
			// A command line has no escape for %. An empty slice of %cd% after it keeps it from opening a name.
			quoted = append(quoted, "%%cd:~,%"...)
		default:
			quoted = append(quoted, c)
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, backslashes) + `"`
}
