package app

import (
	"toolctl/registry"
	"toolctl/secrets"
)

// protect replaces the entry's literal credentials with references, and reports whether it had any.
func (c *change) protect(entry *registry.Entry) (found bool, failure error) {
	alreadyStored := map[string]bool{}
	extracted := secrets.Extract(entry, func(name, value string) bool {
		c.Secrets.Redactor().Add(value)
		if planned, ok := c.newSecrets[name]; ok {
			return planned != value
		}
		stored, err := c.Secrets.Get(c.ctx, name)
		if err != nil {
			failure = err
		}
		current, exists := stored[name]
		alreadyStored[name] = exists
		return exists && current != value
	})
	for name, value := range extracted {
		if !alreadyStored[name] {
			c.newSecrets[name] = value
		}
	}
	return len(extracted) > 0, failure
}
