package exporters

import (
	"slices"

	"toolctl/registry"
)

// Rename gives a server's records its new name. Its entries then move as imported ones do, with whatever was added
// to them. workspace is the one whose file defines the server, or empty for the user's registry.
func (x *Exporter) Rename(from, to, workspace string) error {
	for _, old := range x.Ledger.Of(from) {
		if old.Shared != (workspace != "") || old.Shared && old.Workspace != workspace || x.Ledger.get(old.File, to) != nil {
			continue
		}
		target, err := x.targetOf(old)
		if err != nil {
			return err
		}
		moved := *old
		if moved.Name = to; old.InFile() {
			moved.At = old.place(target)
		}
		if err := x.Ledger.drop(old); err != nil {
			return err
		}
		if err := x.Ledger.put(&moved); err != nil {
			return err
		}
	}
	for _, old := range x.Ledger.Of(registry.GatewayName) {
		if i := slices.Index(old.Replaced, from); i >= 0 && old.Workspace == workspace {
			gateway := *old
			gateway.Replaced = slices.Replace(slices.Clone(old.Replaced), i, i+1, to)
			if err := x.Ledger.put(&gateway); err != nil {
				return err
			}
		}
	}
	return nil
}
