package exporters

import (
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// networkVariables are what a server behind a proxy needs, and Codex withholds unless they are named.
var networkVariables = []string{
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE",
}

// codexVariables names variables in keys of their own, since Codex expands nothing.
type codexVariables struct{}

func (codexVariables) Forward(entry *registry.Entry, fields *splice.Object) {
	if entry.Driver() == registry.TransportStdio {
		names := slices.Clone(entry.PassEnv)
		for name, value := range entry.Env {
			if variable, ok := soleVariable(value, ""); ok && variable == name {
				names = append(names, name)
				delete(entry.Env, name)
			}
		}
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(networkVariables, name) })
		put(fields, "env_vars", append(names, networkVariables...))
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
