package plugins

import "toolctl/secrets"

// TargetOf gives a resolved entry the form that drivers take.
func TargetOf(launch *secrets.Launch) Target {
	entry := launch.Entry
	return Target{
		Name:      entry.Name,
		Transport: entry.Driver(),
		Command:   entry.Command,
		Args:      entry.Args,
		Env:       launch.Env,
		Dir:       entry.Cwd,
		URL:       entry.URL,
		Headers:   entry.Headers,
	}
}
