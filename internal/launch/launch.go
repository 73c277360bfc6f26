// Package launch owns the step from a registry entry to what a driver opens.
package launch

import (
	"context"
	"slices"
	"strings"

	"toolctl/internal/oauth"
	"toolctl/plugins"
	"toolctl/registry"
	"toolctl/secrets"
)

// Preparer gives entries their secrets and their environment.
type Preparer struct {
	secrets.Resolver
	StateDir string
}

// Prepared is an entry that is ready to be opened.
type Prepared struct {
	plugins.Target
	// Withheld names the caller's variables that the server does not get.
	Withheld []string
}

// Prepare resolves the entry's references and adds its login. Its errors do not name the entry.
func (p Preparer) Prepare(ctx context.Context, entry *registry.Entry) (*Prepared, error) {
	launch, err := p.Resolve(ctx, entry)
	if err != nil {
		return nil, err
	}
	resolved := launch.Entry
	prepared := &Prepared{Withheld: launch.Withheld, Target: plugins.Target{
		Name: resolved.Name, Transport: resolved.Driver(),
		Command: resolved.Command, Args: resolved.Args, Env: launch.Env, Dir: resolved.Cwd,
		URL: resolved.URL, Headers: resolved.Headers, Renewal: renewal(entry),
	}}
	if CheckLogin(resolved) == nil {
		source := p.Logins(launch.Env).Source(oauth.Server{Name: resolved.Name, URL: resolved.URL})
		if err := prepared.attach(ctx, source); err != nil {
			return nil, err
		}
	}
	return prepared, nil
}

// renewal names where a remote entry's credentials come from, which a driver cannot tell from their values.
func renewal(entry *registry.Entry) string {
	sent := &registry.Entry{URL: entry.URL, Headers: entry.Headers}
	var steps []string
	for _, name := range sent.References(registry.SecretRef) {
		steps = append(steps, "store a valid credential with toolctl secret set "+name)
	}
	// A variable in the URL is more often its host.
	for _, name := range (&registry.Entry{Headers: entry.Headers}).References(registry.EnvRef) {
		steps = append(steps, "correct the variable "+name)
	}
	slices.Sort(steps)
	return strings.Join(steps, ", or ")
}
