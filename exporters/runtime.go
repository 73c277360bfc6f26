package exporters

import (
	"slices"
	"strings"
	"time"
)

// Runtime is how an agent starts servers, where that is known to differ from a shell.
type Runtime struct {
	// StartLimit is how long it waits for a handshake unless the entry says otherwise.
	StartLimit time.Duration
	// Desktop means that it is started with the system's PATH, not the shell's.
	Desktop bool
	// NoFallback, unless nil, reports whether it is known not to try HTTP+SSE for this Streamable HTTP entry.
	NoFallback func(entry map[string]any) bool
	// Passes reports whether a server inherits the variable. Nil means all.
	Passes func(name string, entry map[string]any) bool
}

const systemPath = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

func anyEntry(map[string]any) bool { return true }

// namesTransport is for Gemini CLI, which tries both transports only for a bare url.
func namesTransport(entry map[string]any) bool {
	return entry["type"] != nil || entry["httpUrl"] != nil
}

// LacksFallback reports whether the agent is known to fail if this entry's server speaks only HTTP+SSE.
func (f *Found) LacksFallback() bool {
	lacks := f.Target.Agent.Runtime.NoFallback
	return lacks != nil && lacks(f.value)
}

// HasURL reports whether the agent was given the server's address, and so connects by itself.
func (r *Record) HasURL() bool {
	return slices.ContainsFunc(r.Fields, func(field string) bool {
		return slices.Contains([]string{"url", "httpUrl", "serverUrl", "uri"}, field)
	})
}

func codexPasses(name string, entry map[string]any) bool {
	basics := []string{
		"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
		"CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE",
		"APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "SYSTEMROOT", "TEMP", "TMP", "USERPROFILE",
	}
	return slices.Contains(basics, strings.ToUpper(name)) || slices.Contains(codexForwarded(entry["env_vars"]), name)
}

// sdkPasses is the default of the MCP TypeScript SDK, for an agent that adds only the entry's own variables.
func sdkPasses(name string, _ map[string]any) bool {
	return slices.Contains([]string{
		"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER",
		"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT",
		"TEMP", "USERNAME", "USERPROFILE",
	}, strings.ToUpper(name))
}

func geminiPasses(name string, _ map[string]any) bool { return !geminiWithholds(name) }

// Inherited is what the agent hands on to this entry's server from its own environment.
func (f *Found) Inherited(environ []string, host Host) map[string]string {
	runtime := f.Target.Agent.Runtime
	inherited := map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); name != "" && (runtime.Passes == nil || runtime.Passes(name, f.value)) {
			inherited[name] = value
		}
	}
	if runtime.Desktop && host.OS != "windows" {
		inherited["PATH"] = systemPath
	}
	return inherited
}
