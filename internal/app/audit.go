package app

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"toolctl/exporters"
	"toolctl/internal/audit"
	"toolctl/registry"
)

// AuditFilter chooses events. Its zero value chooses all.
type AuditFilter struct {
	Names        []string
	Since, Until time.Time
}

// Audit returns the chosen events, oldest first.
func (a *App) Audit(filter AuditFilter) ([]audit.Event, error) {
	return a.auditLog().Read(filter.Names, func(event audit.Event) bool {
		return !event.Time.Before(filter.Since) && (filter.Until.IsZero() || event.Time.Before(filter.Until))
	})
}

func (a *App) auditLog() audit.Log { return audit.Log{Dir: a.Dirs.State} }

// record adds to the audit. What it reports has happened, so a failure to record is only said.
func (a *App) record(transaction int, events ...audit.Event) {
	for i := range events {
		events[i].Detail = a.Secrets.Redactor().String(events[i].Detail)
	}
	if err := a.auditLog().Append(transaction, events...); err != nil {
		a.notify("the change was made, but the audit could not record it: " + err.Error())
	}
}

// auditedTarget is the program or the host alone. An argument or a path may be a credential that nothing gives away.
func auditedTarget(entry *registry.Entry) string {
	if address, err := url.Parse(entry.URL); err == nil && entry.URL != "" {
		return address.Host
	}
	return entry.Command
}

func secretEvents(action string, names []string) (events []audit.Event) {
	for _, name := range names {
		events = append(events, audit.Event{Action: action, Name: name, Detail: "secret"})
	}
	return events
}

func exportEvents(changes []exporters.Change) (events []audit.Event) {
	for _, change := range changes {
		event := audit.Event{Action: "exported", Name: change.Name, Detail: "to " + change.Agent + " (" + change.Via + ")", File: change.File}
		switch change.Action {
		case exporters.Removed:
			event.Action, event.Detail = "unexported", "from "+change.Agent
			fallthrough
		case exporters.Added, exporters.Updated:
			events = append(events, event)
		}
	}
	return events
}

// recordRollback repeats the undone events, so that each name's story stays whole.
func (a *App) recordRollback(outcome *Outcome) {
	records, _ := a.Journal.History(concurrentChanges)
	for _, record := range records {
		if record.ID != outcome.ID {
			continue
		}
		events, _ := a.auditLog().Of(record.Undoes)
		events = slices.DeleteFunc(events, func(event audit.Event) bool { return event.Detail == "secret" })
		for i, event := range events {
			events[i].Action, events[i].Detail = "undid", strings.TrimSpace(event.Action+" "+event.Detail)
		}
		if len(events) == 0 {
			events = append(events, audit.Event{Action: "undid", Detail: outcome.Summary})
		}
		a.record(outcome.ID, events...)
	}
}

// concurrentChanges is more than other commands can commit between ours and its record.
const concurrentChanges = 32
