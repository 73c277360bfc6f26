package exporters

import (
	"cmp"
	"slices"

	"toolctl/registry"
)

// A user who stops exporting to an agent keeps the servers that were imported from it.

// importedNames names the servers that the target's files had before toolctl, also those that the gateway took the
// place of.
func (x *Exporter) importedNames(target Target) (names []string) {
	for _, record := range x.recordsOf(target) {
		// It stays ours while another agent wants it.
		if record.isImported() && slices.Equal(record.Agents, []string{target.Agent.ID}) {
			names = append(names, record.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(names, x.replacedNames(target)...))))
}

// replacedNames names the imported servers, of either kind, that the agent's gateway took the place of.
func (x *Exporter) replacedNames(target Target) []string {
	if gateway := x.formerGateway(target); gateway != nil {
		return gateway.Replaced
	}
	return nil
}

// handBack makes an imported entry the user's own again, in a form that runs without toolctl. Where there is
// no such form it keeps the launcher, and stays ours. definition gives nil if the server is gone.
func (x *Exporter) handBack(target Target, name string) error {
	if err := x.recallDisplaced(target, name); err != nil {
		return err
	}
	target = x.placeOf(target, name)
	file, err := x.open(target)
	if err != nil {
		return err
	}
	old := x.Ledger.get(target.Path, name)
	slot, err := file.slot(name, nil, old)
	switch {
	case err != nil:
		return err
	case slot.present && !launches(slot.actual, name):
		x.report(target, name, Skipped, nil, "it was yours before the import, and is yours again")
		return x.Ledger.drop(old)
	case !slot.present && old.InFile(): // the user took it out
		return x.Ledger.drop(old)
	}
	record := *cmp.Or(old, newRecord(target, name, ModeAuto))
	record.Agents, record.Imported = []string{target.Agent.ID}, true
	entry := x.DefinitionOf(&record)
	if entry == nil || entry.Kind != target.Kind || entry.DisabledReason == registry.Untrusted {
		if slot.present {
			x.report(target, name, Skipped, nil, "it was yours before the import, and its definition cannot be used; --only "+name+" takes it out")
		}
		return nil
	}
	alone := record
	alone.Mode = modeAlone
	slot, err = x.slotFor(file, entry, &alone)
	if err != nil {
		return err
	}
	switch state := slot.state(); {
	case slot.want == nil && !slot.present:
		x.report(target, name, Skipped, nil, "it was yours before the import, but is switched off; it stays in the registry")
		return x.Ledger.drop(old)
	case slot.want == nil || slot.want.Launcher:
		return x.keepLauncher(file, slot, entry, &record)
	case state == Edited && !x.Force:
		x.conflicts = append(x.conflicts, file.conflict(slot, state))
		return nil
	}
	if err := file.set(slot, slot.updated()); err != nil {
		return err
	}
	x.report(target, name, Updated, slot.want, "it was yours before the import, and is yours again")
	return x.Ledger.drop(old)
}

func (x *Exporter) keepLauncher(file *agentFile, slot *slot, entry *registry.Entry, record *Record) error {
	why := "it is switched off"
	if slot.want != nil {
		why = slot.want.Why
	}
	x.note("%s --remove takes %s out all the same", file.command("export", []string{slot.name}), slot.name)
	record.Stayed = true
	if !slot.present { // the gateway served it
		return x.sync(file.Target, entry, record)
	}
	x.report(file.Target, slot.name, Skipped, nil, "it was yours before the import, so it stays, and still starts through toolctl: "+why)
	if slot.record == nil {
		return nil
	}
	return x.Ledger.put(record)
}
