package runtimetest

import (
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

// puppetArgument makes the test binary a puppet: a server that leaves every decision to the test.
const puppetArgument = "puppet"

// order is one thing that the test has a puppet do.
type order struct {
	Stdout, Stderr string
	StopReading    bool
	Exit           bool
	ExitCode       int
}

// runPuppet sends the test its variable TOKEN on a line and then all of its stdin, and obeys the orders that come back.
func runPuppet(address string) int {
	test, err := net.Dial("tcp", address)
	if err != nil {
		return 1
	}
	fmt.Fprintln(test, os.Getenv("TOKEN"))
	var isDeaf atomic.Bool
	go func() {
		buffer := make([]byte, 64<<10)
		for !isDeaf.Load() {
			size, err := os.Stdin.Read(buffer)
			if err != nil {
				os.Exit(0)
			}
			_, _ = test.Write(buffer[:size]) // The loop below notices a test that has gone.
		}
	}()
	orders := gob.NewDecoder(test)
	for {
		var next order
		if err := orders.Decode(&next); err != nil {
			return 1
		}
		if next.StopReading {
			isDeaf.Store(true)
		}
		fmt.Fprint(os.Stderr, next.Stderr)
		fmt.Fprint(os.Stdout, next.Stdout)
		if next.Exit {
			return next.ExitCode
		}
	}
}
