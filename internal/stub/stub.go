// Package stub is a small stdio MCP server that misbehaves on request, for tests and benchmarks.
// It uses no SDK, so that it starts quickly and can break the protocol.
//
// Without flags it is healthy, speaks the protocol era that has a handshake, and offers two tools:
// echo returns its argument text, and env returns the value of the variable in its argument name.
package stub

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type options struct {
	stderr, printEnv, banner, pidFile string
	discover, parentFile              string
	rootFile                          string
	language                          bool
	exit, flood, tools, pageSize      int
	delay                             time.Duration
	hang, stubborn, grandchild        bool
	modern, failList, hangList        bool
	repeatCursor, noTools, extras     bool
}

func parse(args []string) (*options, error) {
	var o options
	flags := flag.NewFlagSet("stub-server", flag.ContinueOnError)
	flags.StringVar(&o.stderr, "stderr", "", "print this `text` on stderr at the start")
	flags.StringVar(&o.printEnv, "print-env", "", "print the variable `NAME` on stderr at the start")
	flags.IntVar(&o.exit, "exit", -1, "exit with this `code` before reading anything")
	flags.StringVar(&o.banner, "banner", "", "print this `text` on stdout at the start")
	flags.IntVar(&o.flood, "flood", 0, "write this many `bytes` on stderr at the start")
	flags.DurationVar(&o.delay, "delay", 0, "wait this long before reading anything")
	flags.BoolVar(&o.hang, "hang", false, "read, but never answer")
	flags.StringVar(&o.discover, "discover", "refuse", "what server/discover causes: refuse, ignore or exit")
	flags.BoolVar(&o.modern, "modern", false, "speak only the stateless protocol era")
	flags.BoolVar(&o.failList, "fail-list", false, "answer tools/list with an error")
	flags.BoolVar(&o.hangList, "hang-list", false, "never answer tools/list")
	flags.IntVar(&o.tools, "tools", 2, "offer this many tools: echo, env, tool3, tool4 and so on")
	flags.IntVar(&o.pageSize, "page-size", 0, "list this many tools on a page; 0 lists all")
	flags.BoolVar(&o.repeatCursor, "repeat-cursor", false, "give the same cursor on every page")
	flags.BoolVar(&o.noTools, "no-tools", false, "do not advertise tools")
	flags.BoolVar(&o.extras, "extras", false, "offer a prompt and a resource")
	flags.BoolVar(&o.stubborn, "stubborn", false, "ignore the end of input, and the signals TERM, INT, HUP and PIPE")
	flags.BoolVar(&o.grandchild, "grandchild", false, "start a stubborn child that shares stdout and stderr")
	flags.StringVar(&o.pidFile, "pid-file", "", "append this process's id, and its child's, to this `file`, one on a line")
	flags.StringVar(&o.parentFile, "parent-file", "", "append the parent process's id to this `file`")
	flags.BoolVar(&o.language, "language-server", false, "speak LSP instead of MCP")
	flags.StringVar(&o.rootFile, "root-file", "", "append the language server's root and working folder to this `file`")
	return &o, flags.Parse(args)
}

// childMark is set for the process that --grandchild starts. That process has its parent's arguments,
// so it reaches Main by the same path in whichever program embeds the stub.
const childMark = "STUB_GRANDCHILD"

// lifetime ends a stubborn process that a failed test left behind.
const lifetime = 10 * time.Minute

// Main serves on the standard streams and returns the exit code. args excludes the program's name.
func Main(args []string) int {
	o, err := parse(args)
	if err != nil {
		return 2
	}
	isChild := os.Getenv(childMark) != ""
	if o.stubborn || isChild {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	}
	if isChild {
		time.Sleep(lifetime)
		return 0
	}
	if err := o.start(); err != nil {
		fmt.Fprintln(os.Stderr, "stub-server:", err)
		return 1
	}
	if o.exit >= 0 {
		return o.exit
	}
	time.Sleep(o.delay)
	if o.language {
		return o.serveLanguage(os.Stdin, os.Stdout)
	}
	code := o.serve(os.Stdin, os.Stdout)
	if o.stubborn && code == 0 {
		time.Sleep(lifetime)
	}
	return code
}

// start does everything that precedes the first read.
func (o *options) start() error {
	pids := fmt.Sprintln(os.Getpid())
	if o.grandchild {
		pid, err := startChild()
		if err != nil {
			return err
		}
		pids += fmt.Sprintln(pid)
	}
	if o.pidFile != "" {
		if err := appendTo(o.pidFile, pids); err != nil {
			return err
		}
	}
	if o.parentFile != "" {
		if err := appendTo(o.parentFile, fmt.Sprintln(os.Getppid())); err != nil {
			return err
		}
	}
	const floodLine = 100
	for written := 0; written < o.flood; written += floodLine {
		fmt.Fprintln(os.Stderr, strings.Repeat("x", floodLine-1))
	}
	if o.printEnv != "" {
		fmt.Fprintf(os.Stderr, "%s=%s\n", o.printEnv, os.Getenv(o.printEnv))
	}
	if o.stderr != "" {
		fmt.Fprintln(os.Stderr, o.stderr)
	}
	if o.banner != "" {
		fmt.Fprintln(os.Stdout, o.banner)
	}
	return nil
}

func startChild() (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child := &exec.Cmd{Path: self, Args: os.Args, Env: append(os.Environ(), childMark+"=1"), Stdout: os.Stdout, Stderr: os.Stderr}
	if err := child.Start(); err != nil {
		return 0, err
	}
	return child.Process.Pid, nil
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}
