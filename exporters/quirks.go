package exporters

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
	"toolctl/secrets"
)

// This file holds what single agents do in ways of their own.

// networkVariables are what a server behind a proxy needs, and Codex withholds unless they are named.
var networkVariables = []string{
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
}

// laterVariables are more of that kind, which earlier versions did not write. They come last in an entry.
var laterVariables = []string{"ALL_PROXY", "all_proxy", "SSL_CERT_DIR"}

func isNetworkVariable(name string) bool {
	return slices.Contains(networkVariables, name) || slices.Contains(laterVariables, name)
}

// forms lists the ways in which toolctl has written the entry: as it does now, and without laterVariables.
func (r *Rendered) forms() []*Rendered {
	at := slices.IndexFunc(r.Fields, func(member splice.Member) bool { return member.Key == "env_vars" })
	if at < 0 {
		return []*Rendered{r}
	}
	names, _ := r.Fields[at].Value.([]string)
	earlier := *r
	earlier.Fields = slices.Clone(r.Fields)
	earlier.Fields[at].Value = names[:slices.Index(names, networkVariables[len(networkVariables)-1])+1]
	return []*Rendered{r, &earlier}
}

// keepEarlierForm lets an entry without laterVariables stay in sync, unless its user has one of them set.
// A project's file must be judged alike on every machine.
func (x *Exporter) keepEarlierForm(file *agentFile, s *slot) {
	isSet := func(name string) bool { return x.Host.Getenv(name) != "" }
	if s.want == nil || file.Workspace == "" && slices.ContainsFunc(laterVariables, isSet) {
		return
	}
	for _, form := range s.want.forms()[1:] {
		trial := *s
		trial.want = form
		if trial.state() == InSync {
			s.want = form
		}
	}
}

// codexVariables names variables in keys of their own, since Codex expands nothing.
type codexVariables struct{}

func (codexVariables) Forward(entry *registry.Entry, fields *splice.Object) {
	if entry.Driver() == registry.TransportStdio {
		names := entry.InheritedVariables()
		for name, value := range entry.Env {
			if variable, ok := soleVariable(value, ""); ok && variable == name {
				names = append(names, name)
				delete(entry.Env, name)
			}
		}
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(networkVariables, name) })
		names = append(names, networkVariables...)
		for _, name := range laterVariables {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		put(fields, "env_vars", names)
		return
	}
	byVariable := map[string]string{}
	for name, value := range entry.Headers {
		if variable, ok := soleVariable(value, "Bearer "); ok && strings.EqualFold(name, "Authorization") {
			put(fields, "bearer_token_env_var", variable)
			delete(entry.Headers, name)
		} else if variable, ok := soleVariable(value, ""); ok {
			byVariable[name] = variable
			delete(entry.Headers, name)
		}
	}
	put(fields, "env_http_headers", byVariable)
}

func (codexVariables) Recall(source *reader, entry *registry.Entry) {
	if entry.URL == "" {
		entry.PassEnv = slices.DeleteFunc(codexForwarded(source.take("env_vars")), isNetworkVariable)
		if len(entry.PassEnv) == 0 {
			entry.PassEnv = nil
		}
		return
	}
	if variable := source.text("bearer_token_env_var"); variable != "" {
		entry.Headers["Authorization"] = "Bearer ${env:" + variable + "}"
	}
	for name, variable := range source.table("env_http_headers") {
		entry.Headers[name] = "${env:" + variable + "}"
	}
}

// codexForwarded reads env_vars, whose items are names or tables with a name.
func codexForwarded(value any) (names []string) {
	items, _ := value.([]any)
	for _, item := range items {
		if table, ok := item.(map[string]any); ok {
			item = table["name"]
		}
		if name, _ := item.(string); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func geminiWithholds(name string) bool {
	words := []string{"TOKEN", "KEY", "SECRET", "PASSWORD", "PASSWD", "AUTH", "CREDENTIAL", "CREDS", "PRIVATE", "CERT"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
}

// geminiVariables names in env the variables that Gemini CLI withholds for looking like secrets.
type geminiVariables struct{}

func (geminiVariables) Forward(entry *registry.Entry, _ *splice.Object) {
	for _, name := range entry.InheritedVariables() {
		_, isSet := entry.Env[name]
		if !isSet && geminiWithholds(name) {
			if entry.Env == nil {
				entry.Env = map[string]string{}
			}
			entry.Env[name] = "${env:" + name + "}"
		}
	}
}

func (geminiVariables) Recall(*reader, *registry.Entry) {}

// gooseVariables reads env_keys, which names variables whose values Goose takes from its environment or its own keyring.
type gooseVariables struct{}

func (gooseVariables) Forward(*registry.Entry, *splice.Object) {}

func (gooseVariables) Recall(source *reader, entry *registry.Entry) {
	variables := map[string]string{}
	for _, name := range source.list("env_keys") {
		reference := registry.Part{Kind: registry.SecretRef, Text: secrets.SecretName(source.name, name)}
		if source.Getenv(name) != "" {
			reference = registry.Part{Kind: registry.EnvRef, Text: name}
		}
		variables[name] = registry.Template{reference}.String()
	}
	if entry.URL == "" {
		maps.Copy(variables, entry.Env)
		entry.Env = variables
		return
	}
	// A remote entry has variables only to put them into its address and headers.
	for name, value := range source.table("envs") {
		variables[name] = registry.Escape(value)
	}
	entry.Rewrite(func(_ registry.Field, value string) string {
		return gooseReference().ReplaceAllStringFunc(value, func(reference string) string {
			return cmp.Or(variables[strings.Trim(reference, "${}")], reference)
		})
	})
}

// gooseReference matches $NAME, and ${NAME} as the registry escapes it.
var gooseReference = notation(`\$\$\{\w+\}`, `\$\w+`)

// loaderVariables matches the variables that steer which code a program loads. Gemini CLI and Goose each
// discard some of them; going through the launcher for all is never wrong.
func loaderVariables(name string) bool {
	name = strings.ToUpper(name)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc([]string{"LD_", "DYLD_", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "RUBY", "GEM_", "PERL", "APPINIT_"}, hasPrefix) ||
		slices.Contains([]string{
			"PATH", "PATHEXT", "SYSTEMROOT", "WINDIR", "COMSPEC", "NODE_OPTIONS", "NODE_PATH", "CLASSPATH", "JAVA_TOOL_OPTIONS", "BASH_ENV", "ENV",
			"GO111MODULE", "GOROOT", "SESSIONNAME", "TEMP", "TMP", "LOCALAPPDATA", "USERPROFILE", "HOMEDRIVE", "HOMEPATH",
		}, name)
}

// lifted returns value with the members of the table under key moved up beside it.
func lifted(value map[string]any, key string) map[string]any {
	inner, ok := value[key].(map[string]any)
	if !ok {
		return value
	}
	return overlay(without(value, []string{key}), inner)
}

// renamed returns value with an older key under its present name.
func renamed(value map[string]any, older, present string, convert func(any) any) map[string]any {
	if value[older] == nil || value[present] != nil {
		return value
	}
	value = maps.Clone(value)
	value[present] = convert(value[older])
	delete(value, older)
	return value
}

func same(value any) any { return value }

func clineLayouts(value map[string]any) map[string]any {
	return renamed(lifted(value, "transport"), "transportType", "type", same)
}

// snippetLayouts brings the spellings of all agents into one, since a snippet does not say whose it is.
func snippetLayouts(value map[string]any) map[string]any {
	value = renamed(zedLayouts(clineLayouts(value)), "enabled", "disabled", func(enabled any) any { return enabled == false })
	for _, alias := range [][2]string{
		{"transport", "type"}, {"environment", "env"}, {"requestInit", "requestOptions"},
		{"disabledTools", "excludeTools"}, {"disabled_tools", "excludeTools"}, {"enabled_tools", "includeTools"},
	} {
		value = renamed(value, alias[0], alias[1], same)
	}
	if isList(value["tools"]) {
		value = renamed(value, "tools", "includeTools", same)
	}
	return lifted(value, "requestOptions")
}

func zedLayouts(value map[string]any) map[string]any {
	return renamed(lifted(value, "command"), "path", "command", same)
}

func opencodeLayouts(value map[string]any) map[string]any {
	return renamed(value, "disabled", "enabled", func(disabled any) any { return disabled != true })
}

func codexLayouts(value map[string]any) map[string]any {
	return renamed(value, "startup_timeout_ms", "startup_timeout_sec", func(milliseconds any) any {
		count, _ := milliseconds.(int64)
		return float64(count) / 1000
	})
}
