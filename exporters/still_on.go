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

// stillOn lists the user's files in which the entry stays on where a workspace has it off.
func (x *Exporter) stillOn(entry *registry.Entry) (statuses []Status) {
	for _, native := range x.nativeEntries(entry) {
		target := native.target
		step := "run toolctl sync"
		if obstacle := x.obstacleToMove(native, entry); obstacle != "" {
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

// moveToLauncher has the launcher start the entry in the user's files, unless that could break it in other projects.
func (x *Exporter) moveToLauncher(entry *registry.Entry) error {
	for _, native := range x.nativeEntries(entry) {
		if x.obstacleToMove(native, entry) != "" {
			continue
		}
		record := *native.slot.record
		record.Mode = ModeLauncher
		if err := x.sync(native.target, entry, &record); err != nil {
			return err
		}
	}
	return nil
}

// obstacleToMove gives the step that has to come before moveToLauncher, or nothing.
func (x *Exporter) obstacleToMove(native nativeEntry, entry *registry.Entry) string {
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
	case entry.URL != "" && len(entry.Headers) == 0 &&
		!x.IsProven(entry): // it may need a login that only the agent has
		return "the agent may hold its login, so outside this workspace run toolctl doctor " + entry.Name
	}
	if path := x.projectBuildingOn(file, s); path != "" {
		return "make the entry of that name in " + path + " whole"
	}
	return ""
}

// EnforceOff makes a workspace's off switch for the user's own server hold in the user's agents.
func (x *Exporter) EnforceOff(own *registry.Entry) error {
	if err := x.moveToLauncher(own); err != nil {
		return err
	}
	for _, status := range x.stillOn(own) {
		x.Advise("%s", status.Detail)
	}
	return nil
}

// allStillOn lists the exported entries that the workspace's off switches do not reach.
func (x *Exporter) allStillOn(view *registry.View) (statuses []Status) {
	for _, own := range switchedOff(view) {
		statuses = append(statuses, x.stillOn(own)...)
	}
	return statuses
}

// switchedOff lists the user's own servers that the workspace switches off.
func switchedOff(view *registry.View) (entries []*registry.Entry) {
	for _, entry := range view.Entries() {
		if entry.DisabledReason == registry.OffHere {
			entries = append(entries, view.User.Entry(entry.Name))
		}
	}
	return entries
}
