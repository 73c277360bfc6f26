package exporters

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// The gateway takes the place of an agent's single entries. What the agent allowed must not grow by that,
// and the entries must be able to come back as they were.

// MakeWayForGateway takes the single entries out of the target. definition gives a server by its name, or nil.
// It is refused where the agent limits one of them in a way that the gateway would not.
func (x *Exporter) MakeWayForGateway(target Target, isNew bool, definition func(name string) *registry.Entry) error {
	if !target.Exists() && !x.Manages(target) {
		return nil
	}
	file, err := x.open(target)
	if err != nil {
		return err
	}
	look := x.inspect(file)
	stays := map[string]bool{}
	for _, s := range x.singleEntries(target, isNew) {
		entry := definition(s.name)
		if entry == nil || entry.Kind != registry.MCP || !entry.IsFor(target.Agent.ID) {
			continue
		}
		look.checkLimits(s, entry)
		if s.record.isImported() && s.present && !runsToolctl(s.actual) && entry.IsEnabled() && !x.Force {
			if why := x.obstacleToLauncher(file, s, entry); why != "" {
				x.report(target, s.name, Skipped, nil, why)
				stays[s.name] = true
			}
		}
	}
	return x.Withdraw(target, func(name string) bool { return name != registry.GatewayName && !stays[name] })
}

// singleEntries lists our entries, switched off or not, and withOthers also those that are not ours.
func (x *Exporter) singleEntries(target Target, withOthers bool) (slots []*slot) {
	if target.Kind != registry.MCP {
		return nil
	}
	for _, record := range x.Records(target) {
		file, err := x.open(target.Agent.target(target.Kind, record.File, target.Workspace))
		if err != nil || record.Theirs { // taking the entries out reports the file
			continue
		}
		if s, err := file.slot(record.Name, nil, record); err == nil {
			slots = append(slots, s)
		}
	}
	if !withOthers {
		return slots
	}
	found, _ := x.Scan(target)
	for _, other := range found {
		if other.Record == nil {
			slots = append(slots, &slot{name: NameFor(other.Name), present: true, actual: other.value, place: other.at, keys: target.Dialect.keys()})
		}
	}
	return slots
}

func (in *inspection) checkLimits(s *slot, entry *registry.Entry) {
	var limits []string
	if dialect, ok := in.Dialect.(*MCPDialect); ok {
		limits = dialect.limitsBeyond(s.added(), entry)
	}
	for _, place := range in.rulesOn(s.key()) {
		limits = append(limits, strings.TrimPrefix(place.String(), " in "))
	}
	if len(limits) == 0 {
		return
	}
	in.refuse("%s limits %q by itself (%s), and the gateway would lift that; "+
		"keep the server from this agent with toolctl disable %s --agent %s, give the server that limit with toolctl edit",
		in.Agent.Name, s.key(), strings.Join(limits, ", "), entry.Name, in.Agent.ID)
}

// limitsBeyond lists the agent's settings that allow less than the entry does.
func (d *MCPDialect) limitsBeyond(settings map[string]any, entry *registry.Entry) (keys []string) {
	if off := cmp.Or(d.Off, d.LikelyOff); off.Key != "" && splice.Equal(settings[off.Key], off.Value) && entry.IsEnabled() {
		keys = append(keys, fmt.Sprintf("%s = %v", off.Key, off.Value))
	}
	if allowed := settings[d.Allow]; !d.allowsAll(allowed) {
		isBeyond := func(pattern string) bool { return isToolPattern(pattern) || !slices.Contains(texts(allowed), pattern) }
		if entry.AllowTools == nil || slices.ContainsFunc(entry.AllowTools, isBeyond) {
			keys = append(keys, d.Allow)
		}
	}
	if slices.ContainsFunc(texts(settings[d.Deny]), entry.Offers) {
		keys = append(keys, d.Deny)
	}
	for _, field := range fieldsOf(settings) {
		value := lookup(settings, field)
		allows := isEmpty(value) || value == false || value == "auto" || value == "approve" || slices.Contains(texts(value), "*")
		isAsked := entry.Approval == registry.ApprovalAsk && strings.HasSuffix(field, "approval_mode")
		if isUnder(field, d.Guards) && !allows && !isAsked {
			keys = append(keys, dotted(field))
		}
	}
	return keys
}

// noteDisplaced has the gateway's record remember an entry that goes to make room for it.
func (x *Exporter) noteDisplaced(target Target, old *Record) error {
	if old.Name == registry.GatewayName {
		x.removedGateways = append(x.removedGateways, old)
		return nil
	}
	gateway := gatewayAmong(x.Ledger.Of(registry.GatewayName), target)
	if gateway == nil || old.Theirs {
		return nil
	}
	file, err := x.open(target)
	if err != nil {
		return err
	}
	s, err := file.slot(old.Name, nil, old)
	if err != nil {
		return err
	}
	record := *gateway
	if old.isImported() && !slices.Contains(record.Replaced, old.Name) {
		record.Replaced = append(slices.Clip(record.Replaced), old.Name)
	}
	var displaced Displaced
	if !slices.Equal(s.place, target.at(old.Name)) {
		displaced.At = s.place
	}
	if len(s.keys.chosen(s.added())) > 0 {
		displaced.Added = x.park(file, s)
	}
	if displaced.At != nil || displaced.Added != nil {
		record.Displaced = map[string]Displaced{}
		maps.Copy(record.Displaced, gateway.Displaced)
		record.Displaced[old.Name] = displaced
	}
	return x.Ledger.put(&record)
}

// recallDisplaced gives an entry that the gateway took the place of the record of one that is switched off,
// from which it comes back with all that it had.
func (x *Exporter) recallDisplaced(target Target, name string) error {
	gateway := x.formerGateway(target)
	if gateway == nil || x.Ledger.get(x.placeOf(target, name).Path, name) != nil {
		return nil
	}
	displaced, isDisplaced := gateway.Displaced[name]
	isImported := slices.Contains(gateway.Replaced, name)
	if !isDisplaced && !isImported {
		return nil
	}
	record := newRecord(target, name, ModeAuto)
	record.Agents, record.Imported = []string{target.Agent.ID}, isImported
	record.At, record.Parked = displaced.At, displaced.Added
	x.forgetKeptKeys()
	return x.Ledger.put(record)
}

func (x *Exporter) forgetKeptKeys() {
	for _, file := range x.files {
		file.keptKeys = nil
	}
}

// formerGateway is the target's gateway, also once this plan has removed it, since its file may come before the target.
func (x *Exporter) formerGateway(target Target) *Record {
	return gatewayAmong(slices.Concat(x.Ledger.Of(registry.GatewayName), x.removedGateways), target)
}

// gatewayAmong finds the gateway that serves the target. An agent's language servers may be in another file than that.
func gatewayAmong(gateways []*Record, target Target) *Record {
	for _, record := range gateways {
		isBeside := target.Kind == registry.LSP || record.File == target.Path || slices.Contains(target.siblings, record.File)
		if isBeside && record.Workspace == target.Workspace && slices.Contains(record.Agents, target.Agent.ID) {
			return record
		}
	}
	return nil
}
