package app

import (
	"bytes"
	"context"
	"fmt"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
	"toolctl/registry"
)

// Save replaces the registry's text, which was before when the user began to edit it.
// The old text may be broken; the new one must be valid, else the error is a *registry.InvalidError.
func (a *App) Save(ctx context.Context, before, after []byte, options Options) (*Outcome, error) {
	path := a.Dirs.Registry()
	return a.change(ctx, "edit", options, func(c *change) error {
		file, text, err := c.protectText(path, after)
		if err != nil {
			return err
		}
		current, err := c.plan.Open(path, "", txn.Options{})
		if err != nil {
			return err
		}
		if !bytes.Equal(current.Bytes(), before) {
			return fmt.Errorf("%s changed while you edited it; run toolctl edit again", path)
		}
		current.Replace(text)
		old, _ := registry.Parse(path, before)
		for _, entry := range file.Entries() {
			if old == nil {
				c.noteGained(&registry.Entry{}, entry) // a broken text may hold anything
			} else {
				c.noteGained(old.Entry(entry.Name), entry)
			}
		}
		return c.followAll(old, file)
	})
}

// protectText validates a registry's text and replaces its literal credentials with references.
func (c *change) protectText(path string, text []byte) (*registry.File, []byte, error) {
	document, err := registry.ParseText(path, text)
	if err != nil {
		return nil, nil, err
	}
	editor, err := registry.Edit(path, document)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range editor.Entries() {
		entry = entry.Clone()
		found, err := c.protect(entry)
		if found && err == nil {
			err = editor.Put(entry)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	spans, err := document.Spans()
	return editor.File, splice.Apply(text, spans), err
}

// followAll carries through every exported entry that differs between two registries. old may be nil.
func (c *change) followAll(old, file *registry.File) error {
	exporter, err := c.exports()
	if err != nil {
		return err
	}
	for _, path := range exporter.Ledger.Files() {
		for _, record := range exporter.Ledger.In(path) {
			entry := file.Entry(record.Name)
			if old != nil && old.Entry(record.Name).Equal(entry) {
				continue
			}
			if err := exporter.Follow(record, entry); err != nil {
				return err
			}
		}
	}
	return nil
}
