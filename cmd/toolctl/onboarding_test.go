package main

import (
	"os"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// documented PAGE HEADING FILE saves the first shell script under a heading of the manual.
func documented(ts *testscript.TestScript, _ bool, args []string) {
	_, section, _ := strings.Cut(ts.ReadFile(ts.Getenv("DOCS")+"/"+args[0]), "\n## "+args[1]+"\n")
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(section)
	if script == nil {
		ts.Fatalf("%s has no script under %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(script[1]), 0o644))
}
