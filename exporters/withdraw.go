package exporters

import (
	"errors"
	"os"
	"slices"

	"toolctl/registry"
)

// twin is our record of the same entry under another path, where one agent's file is a link to another's.
func (x *Exporter) twin(target Target, name string) *Record {
	for _, record := range x.Ledger.Of(name) {
		if record.File == target.Path || !record.InFile() || !x.isSameFile(record.File, target.Path) {
			continue
		}
		if other, err := x.targetOf(record); err == nil && slices.Equal(other.Container, target.Container) {
			return record
		}
	}
	return nil
}

func (x *Exporter) isSameFile(a, b string) bool {
	for _, path := range []string{a, b} {
		if _, seen := x.infos[path]; !seen {
			x.infos[path], _ = os.Stat(path) // nil is the same as no other file
		}
	}
	return os.SameFile(x.infos[a], x.infos[b])
}

// withdrawChosen takes our entries out of the target, unless another agent that reads the file still wants them.
func (x *Exporter) withdrawChosen(target Target, chosen func(name string) bool) error {
	for _, target := range target.withSiblings() {
		if err := x.withdraw(target, chosen); err != nil {
			return err
		}
	}
	return nil
}

func (x *Exporter) withdraw(target Target, chosen func(name string) bool) error {
	for _, old := range x.Ledger.In(target.Path) {
		if old.Kind != target.Kind || !chosen(old.Name) || !slices.Contains(old.Agents, target.Agent.ID) {
			continue
		}
		record := *old
		record.Agents = slices.DeleteFunc(slices.Clone(old.Agents), func(id string) bool { return id == target.Agent.ID })
		var err error
		if old.Theirs {
			err = x.Ledger.drop(old)
		} else if len(record.Agents) > 0 {
			x.report(target, old.Name, Skipped, nil, "the file is shared, and it is still exported to "+record.Agents[0])
			err = x.Ledger.put(&record)
		} else if twin := x.twin(target, old.Name); twin != nil {
			x.report(target, old.Name, Skipped, nil, "the file is shared, and it is still exported to "+twin.Agents[0])
			err = x.Ledger.drop(old)
		} else if err = errors.Join(x.catchUp(target, old.Name, nil), x.noteDisplaced(target, old)); err == nil {
			err = x.sync(target, nil, &record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markSubset records that the user chose the agents that have the server in one scope, by taking it from another.
func (x *Exporter) markSubset(name, workspace string) error {
	for _, old := range x.Ledger.Of(name) {
		record := *old
		record.Subset = old.Subset || old.Workspace == workspace
		if err := x.Ledger.put(&record); err != nil {
			return err
		}
	}
	return nil
}

// sweep removes the workspace's entries that are gone, where it was a teammate who exported them.
func (x *Exporter) sweep(target Target, isWanted func(name string) bool) error {
	file, err := x.open(target)
	if err != nil {
		return err
	}
	names, _ := file.Keys(target.Container)
	for _, name := range names {
		if isWanted(name) || x.Ledger.get(target.Path, name) != nil {
			continue
		}
		slot, err := file.slot(name, nil, nil)
		switch {
		case err != nil:
		case x.isLeftover(target, name, slot.actual):
			slot.record = x.Ledger.get(target.Path, name)
			if err := x.takeOut(file, slot, nil, nil); err != nil {
				return err
			}
		case x.isUnplaced(target, name, slot.actual):
			x.note("%s: %q stays, since %s", target.Path, name, shallowHint)
		}
	}
	return nil
}

// isLeftover reports whether an entry with no record and no definition was exported from the workspace's file.
func (x *Exporter) isLeftover(target Target, name string, actual map[string]any) bool {
	if target.Workspace != "" && launches(actual, name) && slices.Contains(argvOf(actual), sharedFlag) {
		return true
	}
	return target.Workspace != "" && x.catchUp(target, name, nil) == nil && x.holds(target, name)
}

// Remove takes our entries out. It needs no registry, so that it also works when that is broken or gone.
func (x *Exporter) Remove(request Request) error {
	targets, err := x.targets(request)
	if err != nil {
		return err
	}
	for _, target := range targets {
		definition := x.definitionsIn(target.Workspace)
		chosen := func(name string) *registry.Entry {
			if len(request.Only) > 0 && !slices.Contains(request.Only, name) {
				return nil
			}
			return definition(name)
		}
		if err := x.recognizeAll(target, chosen); err != nil {
			return err
		}
	}
	for _, name := range request.Only {
		if len(x.Ledger.Of(name)) > 0 {
			continue
		}
		if _, _, err := x.exportable(request.Project, []string{name}); err != nil {
			return err
		}
	}
	// The bridge goes with the last profile.
	if _, all, err := x.exportable(request.Project, nil); err == nil && len(request.Only) > 0 {
		others := slices.DeleteFunc(slices.Clone(all),
			func(e *registry.Entry) bool { return slices.Contains(request.Only, e.Name) })
		if Bridge(all, "") != nil && Bridge(others, "") == nil {
			request.Only = append(slices.Clip(request.Only), registry.BridgeName)
		}
	}
	for _, target := range targets {
		if err := x.withdrawFrom(target, request); err != nil {
			return err
		}
	}
	return nil
}

// withdrawFrom hands back the servers that the agent had before toolctl, and takes out the rest and those that are
// named.
func (x *Exporter) withdrawFrom(target Target, request Request) error {
	isChosen := func(name string) bool { return len(request.Only) == 0 || slices.Contains(request.Only, name) }
	stays := map[string]bool{}
	var names []string
	switch {
	case len(request.Only) == 0:
		names = x.importedNames(target)
	case isChosen(registry.GatewayName):
		names = x.replacedNames(target)
	}
	for _, name := range names {
		stays[name] = true
		if err := x.handBack(target, name); err != nil { // without a registry the entry stays as it is
			return err
		}
	}
	if err := x.withdrawChosen(target, func(name string) bool { return isChosen(name) && !stays[name] }); err != nil {
		return err
	}
	for _, name := range request.Only {
		if err := x.markSubset(name, target.Workspace); err != nil {
			return err
		}
	}
	return nil
}
