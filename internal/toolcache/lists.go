package toolcache

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/registry"
	"toolctl/secrets"
)

// Lists is what a server said about itself, in its own JSON and before the entry's filters.
type Lists struct {
	ProtocolVersion string            `json:"protocolVersion"`
	Capabilities    json.RawMessage   `json:"capabilities,omitempty"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []json.RawMessage `json:"tools,omitempty"`
	Prompts         []json.RawMessage `json:"prompts,omitempty"`
	Resources       []json.RawMessage `json:"resources,omitempty"`
	Templates       []json.RawMessage `json:"resourceTemplates,omitempty"`
	// Redacted says that a secret was masked, so the lists differ from the server's.
	Redacted bool `json:"redacted,omitempty"`
}

// Cache keeps Lists in toolctl's cache folder, as seen from one workspace.
type Cache struct{ Dir, Workspace string }

// Load returns nil, and no error, if nothing is kept for the entry as it is defined now.
func (c Cache) Load(entry *registry.Entry) (*Lists, error) { return load[Lists](c.path(entry)) }

// Save keeps the lists, without any secret that the redactor knows.
func (c Cache) Save(entry *registry.Entry, lists *Lists, redactor *secrets.Redactor) error {
	_ = os.Remove(c.stallPath(entry)) // If it stays, it counts only while there are no lists.
	data, err := encode(lists)
	if err != nil {
		return err
	}
	if bytes.Equal(redactor.Bytes(data), data) && bytes.Equal(redactor.JSON(data), data) {
		return save(c.path(entry), lists)
	}
	if data = redactor.JSON(data); !bytes.Equal(redactor.Bytes(data), data) {
		return errors.New("the lists hold a secret in a key or a number, where it cannot be masked")
	}
	masked := &Lists{Redacted: true}
	if err := json.Unmarshal(data, masked); err != nil {
		return err
	}
	return save(c.path(entry), masked)
}

// NoteStall keeps, until the next Save, that a gateway waited in vain for the entry's lists.
func (c Cache) NoteStall(entry *registry.Entry) error { return save(c.stallPath(entry), new(true)) }

// Stalls reports whether NoteStall holds for the entry as it is defined now.
func (c Cache) Stalls(entry *registry.Entry) bool {
	noted, _ := load[bool](c.stallPath(entry)) // A damaged note costs one more wait.
	return noted != nil && *noted
}

func (c Cache) stallPath(entry *registry.Entry) string { return c.path(entry) + ".stalled" }

func (c Cache) path(entry *registry.Entry) string {
	workspace := scope(entry, c.Workspace)
	if entry.Command != "" && entry.Cwd == "" {
		workspace = c.Workspace // it runs there, and may list what it finds
	}
	return filepath.Join(c.Dir, "lists", digest(entry.Name, launchFields(entry), workspace)+".json")
}

// launchFields are those that decide which server is reached. References are not resolved.
func launchFields(e *registry.Entry) *registry.Entry {
	return &registry.Entry{
		Transport: e.Driver(), Command: e.Command, Args: e.Args, Env: e.Env, PassEnv: e.PassEnv, Cwd: e.Cwd,
		URL: e.URL, Headers: e.Headers, OAuth: e.OAuth,
	}
}

// scope returns the workspace if the definition names something in it, and else "".
func scope(entry *registry.Entry, workspace string) string {
	isRelative := func(path string) bool { return path != "" && !filepath.IsAbs(path) && path[0] != '~' && path[0] != '$' }
	bound := isRelative(entry.Cwd)
	if entry.Cwd == "" {
		bound = isRelative(entry.Command) && filepath.Base(entry.Command) != entry.Command ||
			slices.ContainsFunc(entry.Args, func(arg string) bool { return strings.HasPrefix(arg, ".") })
	}
	entry.Rewrite(func(_ registry.Field, value string) string {
		bound = bound || strings.Contains(value, "${workspace}")
		return value
	})
	if bound {
		return workspace
	}
	return ""
}
