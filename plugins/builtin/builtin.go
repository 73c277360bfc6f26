// Package builtin owns the table of the drivers that are part of toolctl.
package builtin

import (
	"fmt"
	"os"

	"toolctl/plugins"
	"toolctl/plugins/stdio"
	"toolctl/registry"
)

// Command is the hidden subcommand that serves the built-in driver named by its argument.
const Command = "driver"

// Drivers returns the built-in drivers by transport name, for use in this process.
func Drivers() map[string]plugins.Driver {
	return map[string]plugins.Driver{
		registry.TransportStdio: stdio.Driver{},
	}
}

// Hosted returns the same drivers, each in a process of its own that starts on first use.
// The caller must call stop, which ends those processes.
func Hosted() (drivers map[string]plugins.Driver, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, fmt.Errorf("find toolctl's own program, which serves the drivers: %w", err)
	}
	drivers = Drivers()
	var hosts []*plugins.Host
	for name := range drivers {
		host := plugins.NewHost(name, self, Command, name)
		drivers[name], hosts = host, append(hosts, host)
	}
	return drivers, func() {
		for _, host := range hosts {
			_ = host.Close() // a failure leaves nothing to do: the process ends with ours
		}
	}, nil
}

// Serve is the other side of Hosted.
func Serve(name string) error {
	driver, ok := Drivers()[name]
	if !ok {
		return fmt.Errorf("there is no built-in driver %q", name)
	}
	plugins.Serve(driver)
	return nil
}
