package exporters

import (
	"maps"
	"slices"

	"toolctl/registry"
)

// Rename gives a server's records its new name. Its entries then move to that name, with whatever was added
// to them. workspace is the one whose file defines the server, or empty for the user's registry.
func (x *Exporter) Rename(from, to, workspace string) error {
	for _, old := range x.Ledger.Of(from) {
		if old.Shared != (workspace != "") || old.Shared && old.Workspace != workspace || x.Ledger.get(old.File, to) != nil || old.Theirs {
			continue
		}
		target, err := x.targetOf(old)
		if err != nil {
			return err
		}
		moved := *old
		moved.Name = to
		// An entry that kept the agent's own key through an import keeps it now too.
		if old.InFile() && (old.At == nil || old.moves(target)) {
			moved.At, moved.isRenamed = old.place(target), true
		}
		if err := x.Ledger.drop(old); err != nil {
			return err
		}
		if err := x.Ledger.put(&moved); err != nil {
			return err
		}
	}
	for _, old := range x.Ledger.Of(registry.GatewayName) {
		if old.Workspace != workspace {
			continue
		}
		gateway := *old
		if i := slices.Index(old.Replaced, from); i >= 0 {
			gateway.Replaced = slices.Replace(slices.Clone(old.Replaced), i, i+1, to)
		}
		if displaced, found := old.Displaced[from]; found {
			gateway.Displaced = maps.Clone(old.Displaced)
			gateway.Displaced[to] = displaced
			delete(gateway.Displaced, from)
		}
		if err := x.Ledger.put(&gateway); err != nil {
			return err
		}
	}
	return nil
}
