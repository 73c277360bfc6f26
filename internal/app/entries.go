package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolctl/registry"
)

// Add registers the entry and exports it to the agents named in to.
func (a *App) Add(ctx context.Context, given *registry.Entry, to ExportRequest, options Options) (*Outcome, error) {
	if err := given.Validate(); err != nil {
		return nil, err
	}
	return a.change(ctx, "add "+given.Name, options, func(c *change) error {
		editor, err := c.registry()
		if err != nil {
			return err
		}
		entry := given.Clone()
		if _, err := c.protect(entry); err != nil {
			return err
		}
		old := editor.Entry(entry.Name)
		if old != nil && !old.Equal(entry) && !c.Force {
			return fmt.Errorf("%s already has a different server named %q; replace it with --force, or choose another name", editor.Path, entry.Name)
		}
		if err := c.put(entry); err != nil {
			return err
		}
		to.Only = []string{entry.Name}
		return c.export(to)
	})
}

// put stores the entry, and carries it through if it changed.
func (c *change) put(entry *registry.Entry) error {
	editor, err := c.registry()
	if err != nil || editor.Entry(entry.Name).Equal(entry) {
		return err
	}
	c.noteGained(editor.Entry(entry.Name), entry)
	if err := editor.Put(entry); err != nil {
		return err
	}
	return c.follow(entry.Name, entry)
}

// Remove deletes the entries from the registry and from every file that they were exported to.
func (a *App) Remove(ctx context.Context, names []string, options Options) (*Outcome, error) {
	return a.changeEach(ctx, "remove", names, options, func(c *change, entry *registry.Entry) error {
		if err := c.editor.Remove(entry); err != nil {
			return err
		}
		c.released = append(c.released, entry.References(registry.SecretRef)...)
		return c.follow(entry.Name, nil)
	})
}

// Switch says what to switch on or off.
type Switch struct {
	Names []string
	On    bool
	// Agents limits the switch to these agents.
	Agents []string
}

// SetEnabled switches the entries on or off, also in every file that they were exported to.
func (a *App) SetEnabled(ctx context.Context, request Switch, options Options) (*Outcome, error) {
	verb, value := "disable", new(false)
	if request.On {
		verb, value = "enable", nil
	}
	if len(request.Agents) > 0 {
		verb += " --agent " + strings.Join(request.Agents, ",")
	}
	return a.changeEach(ctx, verb, request.Names, options, func(c *change, entry *registry.Entry) error {
		entry = entry.Clone()
		for _, agent := range request.Agents {
			if agent = strings.ToLower(agent); !slices.Contains(c.editor.AgentIDs(), agent) {
				return registry.UnknownAgent(agent, c.editor.AgentIDs())
			}
			entry.SetFor(agent, request.On)
		}
		switch {
		case len(request.Agents) == 0 && entry.IsEnabled() != request.On:
			entry.Enabled = value
		case request.On && !entry.IsEnabled():
			c.note("%[1]s is disabled for every agent; run toolctl enable %[1]s", entry.Name)
		}
		return c.put(entry)
	})
}

func (a *App) changeEach(ctx context.Context, verb string, names []string, options Options, apply func(*change, *registry.Entry) error) (*Outcome, error) {
	return a.change(ctx, verb+" "+strings.Join(names, " "), options, func(c *change) error {
		editor, err := c.registry()
		if err != nil {
			return err
		}
		entries, err := Select(editor.File, names...)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := apply(c, entry); err != nil {
				return err
			}
		}
		c.noteUnusedSecrets()
		return nil
	})
}

func (c *change) noteUnusedSecrets() {
	if len(c.released) == 0 {
		return
	}
	users := usersOf(c.editor.File)
	unused := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(c.released))), func(name string) bool { return len(users[name]) > 0 })
	if len(unused) > 0 {
		c.note("secrets that nothing uses now are kept; delete them with toolctl secret remove %s", strings.Join(unused, " "))
	}
}
