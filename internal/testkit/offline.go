package testkit

import (
	"fmt"
	"net"
)

// CheckOffline fails unless loopback is the only network interface that is up.
// Call it before starting a real agent or peer, which would otherwise contact its maker.
func CheckOffline() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	return onlyLoopback(interfaces)
}

func onlyLoopback(interfaces []net.Interface) error {
	for _, candidate := range interfaces {
		if candidate.Flags&net.FlagUp != 0 && candidate.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("network interface %s is up, and real agents run only offline; use make interop, make bench or scripts/offline", candidate.Name)
		}
	}
	return nil
}
