package app

import (
	"fmt"

	"toolctl/exporters"
	"toolctl/registry"
)

// checkExportSize refuses, before any work is done, an export that could run out of memory.
func (c *change) checkExportSize(targets []exporters.Target, entries []*registry.Entry, mode exporters.Mode) error {
	ofKind := map[registry.Kind]int{}
	for _, entry := range entries {
		ofKind[entry.Kind]++
	}
	total := 0
	for _, target := range targets {
		if !c.wantsGateway(target, mode) {
			total += ofKind[target.Kind]
		}
	}
	if total <= exporters.MaxEntries {
		return nil
	}
	return fmt.Errorf("this export has %d entries over all agents, and the limit is %d; "+
		"name fewer agents, or use --toolset or --mode gateway", total, exporters.MaxEntries)
}
