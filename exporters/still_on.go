package exporters

import (
	"fmt"

	"toolctl/registry"
)

// An agent starts a native entry by itself, and knows nothing of a workspace's off switch. The launcher heeds it.

// nativeEntry is one of the user's servers in one of the user's files, where the agent starts it by itself.
type nativeEntry struct {
	target Target
	slot   *slot
}

func (x *Exporter) nativeEntries(entry *registry.Entry) (natives []nativeEntry) {
	for _, record := range x.Ledger.Of(entry.Name) {
		if record.Workspace != "" || !record.InFile() || !entry.IsEnabled() {
			continue
		}
		target, err := x.targetOf(record)
		if err != nil || target.Agent.Runtime.Desktop { // a desktop app has no workspace
			continue
		}
		slot, err := x.compare(target, entry.Name, entry)
		if err == nil && slot.present && !launches(slot.actual, entry.Name) {
			natives = append(natives, nativeEntry{target, slot})
		}
	}
	return natives
}

// StillOn lists the user's files in which the entry stays on where a workspace has it off.
// isProven is as for MoveToLauncher.
func (x *Exporter) StillOn(entry *registry.Entry, isProven bool) (statuses []Status) {
	for _, native := range x.nativeEntries(entry) {
		target := native.target
		step := "run toolctl sync"
		if obstacle := x.obstacleToMove(native, entry, isProven); obstacle != "" {
			step = obstacle + "; then " + step
		}
		statuses = append(statuses, Status{
			Name: entry.Name, Agent: target.Agent.ID, Scope: target.Scope(), File: target.Path, State: StillOn,
			Detail: fmt.Sprintf("%s starts %s by itself, although this workspace has it off; %s",
				target.Agent.Name, entry.Name, step),
		})
	}
	return statuses
}

// MoveToLauncher has the launcher start the entry in the user's files, unless that could break it in other projects.
// isProven means that toolctl has reached the server, which so needs no login that only an agent has.
func (x *Exporter) MoveToLauncher(entry *registry.Entry, isProven bool) error {
	for _, native := range x.nativeEntries(entry) {
		if x.obstacleToMove(native, entry, isProven) != "" {
			continue
		}
		record := *native.slot.record
		record.Mode, record.Imported = ModeLauncher, record.isImported()
		if err := x.sync(native.target, entry, &record); err != nil {
			return err
		}
	}
	return nil
}

// obstacleToMove gives the step that has to come before MoveToLauncher, or nothing.
func (x *Exporter) obstacleToMove(native nativeEntry, entry *registry.Entry, isProven bool) string {
	s, target := native.slot, native.target
	file, err := x.open(target)
	if err != nil {
		return err.Error()
	}
	if x.Lacks != nil {
		if step := x.Lacks(entry); step != "" {
			return step
		}
	}
	switch {
	case s.state() == Edited || s.state() == NotOurs:
		return "its entry was edited by hand, so keep that with " + target.ImportCommand(s.key()) + " --force"
	case s.misplaced != nil || s.record.Repeats != nil: // that would give one project's server to all
		return "run " + target.command("export", []string{entry.Name})
	case entry.URL != "" && len(entry.Headers) == 0 && !isProven:
		return "the agent may hold its login, so outside this workspace run toolctl doctor " + entry.Name
	}
	if path := x.projectBuildingOn(file, s); path != "" {
		return "make the entry of that name in " + path + " whole"
	}
	return ""
}
