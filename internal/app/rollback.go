package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

// Rollback undoes a transaction, or with id 0 the newest one that still stands.
func (a *App) Rollback(ctx context.Context, id int, options Options) (*Outcome, error) {
	summary, build, err := a.Journal.Rollback(id, options.Force)
	if err != nil {
		return nil, err
	}
	var registries []*registry.File
	outcome, err := a.commit(ctx, summary, options, func(plan *txn.Plan) error {
		if err := build(ctx, plan); err != nil {
			return err
		}
		registries = a.registriesIn(plan)
		c := a.newChange(ctx, plan, options)
		exporter, err := c.exports()
		if err != nil {
			return nil //nolint:nilerr // A damaged record of exports must not block the way back.
		}
		if !options.Force {
			if err := c.checkStranded(); err != nil {
				return err
			}
		}
		return exporter.TidyUndone()
	})
	if err == nil && outcome.ID != 0 {
		a.recordRollback(outcome)
		outcome.Notes = append(outcome.Notes, a.carryOver(ctx, undoneRenames(registries))...)
	}
	return outcome, err
}

// checkStranded refuses a rollback that unregisters a server and leaves a later export of it behind.
func (c *change) checkStranded() error {
	var stranded []error
	for _, name := range c.unregistered() {
		for _, record := range c.exporter.Ledger.Of(name) {
			if c.exporter.Outlasts(record) {
				stranded = append(stranded, fmt.Errorf("server %q would leave the registry, but was exported to %s since; roll that export back first (see toolctl history), or go ahead with --force", name, c.Short(record.File)))
				break
			}
		}
	}
	return errors.Join(stranded...)
}

// unregistered names the entries that the plan takes out of the registry, as far as that can be read.
func (c *change) unregistered() []string {
	text, err := c.plan.Open(c.Dirs.Registry(), splice.TOML, txn.Options{})
	if err != nil {
		return nil
	}
	before, err := registry.Parse(text.Path(), text.Bytes())
	if err != nil {
		return nil
	}
	remains := map[string]bool{}
	tables, _ := text.Keys(nil)
	for _, table := range tables {
		names, _ := text.Keys(splice.Path{table})
		for _, name := range names {
			remains[name] = true
		}
	}
	var names []string
	for _, entry := range before.Entries() {
		names = append(names, entry.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return remains[name] })
}
