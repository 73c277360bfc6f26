package app

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"toolctl/doctor"
	"toolctl/exporters"
	"toolctl/internal/termtext"
	"toolctl/registry"
	"toolctl/secrets"
)

// projectLabel follows the name of an entry from a project's file, since the user's file may have that name too.
const projectLabel = " (project)"

// CheckupAs chooses what is really in an agent's files, ours or not, with the environment that the agent gives.
// A project's entries are a stranger's code: they are included only if the workspace is trusted and mayRun says so.
func (a *App) CheckupAs(ctx context.Context, id string, names []string, mayRun func(entries []*registry.Entry) bool) (*Checkup, error) {
	checkup := &Checkup{sources: map[string]*exporters.Found{}}
	var found []*exporters.Found
	err := a.look(ctx, func(c *change) (err error) {
		if checkup.as, err = c.exporter.Agents.Find(id); err != nil {
			return err
		}
		for _, target := range slices.Concat(checkup.as.Targets(c.Host, ""), checkup.as.Targets(c.Host, c.Workspace)) {
			if target.Workspace == "" || !slices.ContainsFunc(found, func(f *exporters.Found) bool { return f.Target.SameFile(target) }) {
				entries, _ := c.exporter.Scan(target) // the set-up's problems include what is unreadable
				found = append(found, entries...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(found, func(f *exporters.Found) bool { return f.Name == name }) {
			return nil, fmt.Errorf("%s has no server named %s; run toolctl status %s", checkup.as.Name, name, checkup.as.ID)
		}
	}
	var project, shown []*registry.Entry
	for _, one := range found {
		switch {
		case len(names) > 0 && !slices.Contains(names, one.Name):
		case one.Problem != nil:
			checkup.skip(one.Name, one.Problem.Error(), "check it in the agent")
		case len(one.Entry.References(registry.SecretRef)) > 0:
			checkup.skip(one.Name, "it needs an input that only the agent holds", "check it in the agent")
		case one.Target.Workspace == "":
			checkup.sources[one.Name] = one
			checkup.Entries = append(checkup.Entries, a.asStartedBy(ctx, one, one.Name))
		default:
			checkup.sources[one.Name+projectLabel] = one
			project, shown = append(project, a.asStartedBy(ctx, one, one.Name+projectLabel)), append(shown, Masked(one.Entry))
		}
	}
	if err := a.checkTrusted(); err != nil && len(project) > 0 { // they may be a teammate's export of it, under any name
		detail, fix, _ := strings.Cut(err.Error(), "; ")
		checkup.known = append(checkup.known, exporters.Problem{
			Agent: checkup.as.ID, Cause: string(doctor.CauseUntrusted), Summary: "the project's servers were not checked", Detail: detail, Fix: fix, Breaks: true,
		})
		return checkup, nil
	}
	if len(project) > 0 && !mayRun(shown) {
		for _, entry := range shown {
			checkup.skip(entry.Name, "it comes from the project's file, and would run "+TargetText(entry), "pass --yes if you trust it")
		}
		project = nil
	}
	checkup.Entries = append(checkup.Entries, project...)
	return checkup, nil
}

func (c *Checkup) skip(name, why, fix string) {
	c.known = append(c.known, exporters.Problem{Agent: c.as.ID, Cause: "not-checked", Summary: name + " was not checked", Detail: why, Fix: fix})
}

// asStartedBy expands the entry as its agent would, and spells out the environment that the agent gives it.
func (a *App) asStartedBy(ctx context.Context, found *exporters.Found, name string) *registry.Entry {
	found.Entry.Name = found.Name
	entry := found.Entry.Clone()
	a.Secrets.Redactor().Add(slices.Collect(maps.Values(exporters.LiteralCredentials(entry)))...)
	resolver := a.Preparer().Resolver
	if launch, err := resolver.Resolve(ctx, entry); err == nil { // else doctor meets the same fault, and explains it
		entry = launch.Entry
		inherited := found.Inherited(resolver.Environ, a.Host)
		if !found.RunsToolctl() { // only a launcher needs it
			delete(inherited, secrets.PassphraseVariable)
		}
		maps.Copy(inherited, entry.Env)
		entry.Env = inherited
		entry.Rewrite(func(_ registry.Field, value string) string { return registry.Escape(value) })
		a.restoreWorkspace(entry, found.Entry)
	}
	if found.Target.Workspace != "" {
		entry.Layer = registry.Workspace // it runs only if the user has seen and accepted it
	}
	entry.Name = name
	return entry
}

// restoreWorkspace puts ${workspace} back where a path depends on it, which a launch must tell from a path that
// the user wrote in full.
func (a *App) restoreWorkspace(resolved, written *registry.Entry) {
	workspace := registry.Escape(a.Workspace)
	isSpelledOut := map[registry.Field]bool{}
	written.Rewrite(func(field registry.Field, value string) string {
		isSpelledOut[field] = strings.Contains(value, workspace)
		return value
	})
	resolved.Rewrite(func(field registry.Field, value string) string {
		spelledOut, isWritten := isSpelledOut[field]
		if !isWritten || spelledOut {
			return value
		}
		return strings.ReplaceAll(value, workspace, "${workspace}")
	})
	if written.Cwd == "" {
		resolved.Cwd = ""
	}
}

// inAgentTerms corrects a result's next steps, which speak of the registry, for an entry that is in an agent's file.
func (a *App) inAgentTerms(checkup *Checkup, result doctor.Result) doctor.Result {
	found := checkup.sources[result.Name]
	if found == nil || result.Kind == doctor.Setup {
		return result
	}
	file := a.Short(found.Target.Path)
	again := termtext.ReplaceControls(shellquote.Join("toolctl", "doctor", "--as", checkup.as.ID, found.Name), "")
	if result.HTTPStatus == http.StatusUnauthorized && len(found.Entry.Headers) == 0 {
		result.Status, result.Stage, result.Summary = doctor.Warning, "", "not checked past its login, which only the agent holds"
		result.Fix = "check it in the agent"
	}
	terms := strings.NewReplacer(
		"with toolctl show "+result.Name, "in "+file, "toolctl show "+result.Name, file,
		"run toolctl edit", "edit "+file, "toolctl doctor "+result.Name, again,
		"run toolctl enable "+result.Name, "switch it on in "+file,
	)
	reword := func(fix string) string {
		// These work only for a server of the registry.
		if slices.ContainsFunc([]string{"toolctl secret ", "toolctl login ", "toolctl export "}, func(command string) bool { return strings.Contains(fix, command) }) {
			if !found.Ours {
				fix = "take it into the registry with toolctl import " + checkup.as.ID + "; then " + fix
			}
			return strings.ReplaceAll(fix, projectLabel, "")
		}
		return terms.Replace(fix)
	}
	result.Fix, result.Warnings = reword(result.Fix), slices.Clone(result.Warnings)
	for i := range result.Warnings {
		result.Warnings[i].Fix = reword(result.Warnings[i].Fix)
	}
	return result
}
