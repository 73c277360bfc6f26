package app

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// Save replaces the registry's text, which was before when the user began to edit it.
// The old text may be broken; the new one must be valid, else the error is a *registry.InvalidError.
func (a *App) Save(ctx context.Context, before, after []byte, options Options) (*Outcome, error) {
	path := a.PathOf(options.Layer)
	return a.change(ctx, "edit", options, func(c *change) error {
		editor, text, err := c.protectText(path, after)
		if err != nil {
			return err
		}
		current, err := c.plan.Open(path, "", layerOptions(path))
		if err != nil {
			return err
		}
		if !bytes.Equal(current.Bytes(), before) {
			return fmt.Errorf("%s changed while you edited it; run %s again", path, registry.EditCommand(path))
		}
		if bytes.Equal(text, before) {
			return nil
		}
		current.Replace(text)
		old, err := registry.Parse(path, before)
		c.editor, c.layers[path], c.wasBroken = editor, &openLayer{editor, byName(old)}, err != nil
		if err := c.trustTables(old); err != nil {
			return err
		}
		// A toolset may have changed too, or the old text is unknown.
		exporter, err := c.exports()
		if err != nil {
			return err
		}
		for _, file := range exporter.Ledger.Files() {
			for _, record := range exporter.Ledger.In(file) {
				if c.wasBroken || record.Toolset != "" {
					c.touched = append(c.touched, record.Name)
				}
			}
		}
		return c.followRenamed(old)
	})
}

// followRenamed has the agents' entries move with a server that only changed its name.
func (c *change) followRenamed(old *registry.File) error {
	if old == nil {
		return nil
	}
	gone := map[string]string{}
	for _, entry := range old.Entries() {
		if c.editor.Entry(entry.Name) == nil {
			gone[entry.Claim().Digest] = entry.Name
		}
	}
	for _, entry := range c.editor.Entries() {
		if len(gone) == 0 || old.Entry(entry.Name) != nil {
			continue
		}
		was, isRenamed := gone[entry.Claim().Digest]
		if !isRenamed {
			continue
		}
		if err := c.exporter.Rename(was, entry.Name, c.WorkspaceOf(c.Layer)); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(c.editor.Toolsets)) {
			if slices.Contains(c.editor.Toolsets[name].Servers, was) {
				c.note("the toolset %s still names %s; run toolctl enable %s --toolset %[1]s", name, was, entry.Name)
			}
		}
	}
	return nil
}

// trustTables accepts the secrets' variables and the catalogs that the user has just named.
func (c *change) trustTables(old *registry.File) error {
	if c.Layer != registry.Workspace || old == nil {
		return nil
	}
	trust, err := c.trust(c.Workspace)
	if err != nil {
		return err
	}
	known := old.Claims()
	for _, claim := range c.editor.Claims() {
		if claim.Entry == nil && !slices.Contains(known, claim) {
			if err := trust.grant(claim); err != nil {
				return err
			}
		}
	}
	return nil
}

// protectText validates a registry's text and replaces its literal credentials with references.
func (c *change) protectText(path string, text []byte) (*registry.Editor, []byte, error) {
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
	return editor, splice.Apply(text, spans), err
}
