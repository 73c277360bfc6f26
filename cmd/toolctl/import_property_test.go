//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"toolctl/exporters/agents"
)

// agentModel says how an agent reads its file. It shares nothing with the exporters, so that it can judge them.
type agentModel struct {
	file, container string
	isList          bool
	// command, env and headers default to those words. A dot nests a key.
	command, env, headers string
	isArgv                bool
	cwd, url, bearer      string
	stdio, http           object
	allow, deny           string
	off                   object
	// variable is the format of a reference in env, if the agent expands any.
	variable string
}

type object = map[string]any

var (
	isDisabled   = object{"disabled": true}
	isNotEnabled = object{"enabled": false}
	typeStdio    = object{"type": "stdio"}
	typeHTTP     = object{"type": "http"}
)

var agentModels = map[string]agentModel{
	"claude":         {file: ".claude.json", url: "url", http: typeHTTP, variable: "${%s}"},
	"claude-desktop": {file: ".config/Claude/claude_desktop_config.json", cwd: "cwd"},
	"codex": {
		file: ".codex/config.toml", container: "mcp_servers", cwd: "cwd", url: "url", headers: "http_headers",
		allow: "enabled_tools", deny: "disabled_tools", off: isNotEnabled,
	},
	"gemini": {file: ".gemini/settings.json", cwd: "cwd", url: "url", http: typeHTTP, allow: "includeTools", deny: "excludeTools", variable: "${%s}"},
	"qwen":   {file: ".qwen/settings.json", cwd: "cwd", url: "httpUrl", allow: "includeTools", deny: "excludeTools", variable: "${%s}"},
	"copilot": {
		file: ".copilot/mcp-config.json", cwd: "cwd", url: "url", http: typeHTTP, allow: "tools", off: isDisabled, variable: "${%s}",
	},
	"opencode": {
		file: ".config/opencode/opencode.json", container: "mcp", isArgv: true, env: "environment", cwd: "cwd", url: "url",
		stdio: object{"type": "local"}, http: object{"type": "remote"}, off: isNotEnabled, variable: "{env:%s}",
	},
	"cline": {
		file: ".cline/data/settings/cline_mcp_settings.json", cwd: "cwd", url: "url", http: object{"type": "streamableHttp"}, off: isDisabled,
	},
	"amp": {file: ".config/amp/settings.json", container: "amp.mcpServers", url: "url", allow: "includeTools", off: isDisabled, variable: "${%s}"},
	"crush": {
		file: ".config/crush/crush.json", container: "mcp", url: "url", stdio: typeStdio, http: typeHTTP,
		allow: "enabled_tools", deny: "disabled_tools", off: isDisabled, variable: "${%s}",
	},
	"vscode":   {file: ".config/Code/User/mcp.json", container: "servers", cwd: "cwd", url: "url", stdio: typeStdio, http: typeHTTP, variable: "${env:%s}"},
	"cursor":   {file: ".cursor/mcp.json", cwd: "cwd", url: "url", off: isDisabled, variable: "${env:%s}"},
	"windsurf": {file: ".codeium/windsurf/mcp_config.json", url: "serverUrl", deny: "disabledTools", off: isDisabled, variable: "${env:%s}"},
	"devin":    {file: ".config/devin/mcp_config.json", url: "url", deny: "disabledTools", off: isDisabled, variable: "${env:%s}"},
	"zed":      {file: ".config/zed/settings.json", container: "context_servers", url: "url", off: isNotEnabled},
	"goose": {
		file: ".config/goose/config.yaml", container: "extensions", command: "cmd", env: "envs", cwd: "cwd", url: "uri",
		stdio: typeStdio, http: object{"type": "streamable_http"}, allow: "available_tools", off: isNotEnabled,
	},
	"kiro":  {file: ".kiro/settings/mcp.json", cwd: "cwd", url: "url", deny: "disabledTools", off: isDisabled, variable: "${%s}"},
	"junie": {file: ".junie/mcp/mcp.json", url: "url"},
	"continue": {
		file: ".continue/config.yaml", isList: true, cwd: "cwd", url: "url", http: object{"type": "streamable-http"},
		headers: "requestOptions.headers", bearer: "apiKey",
	},
	"eonyx":    {file: ".config/eonyx/eonyx.json", container: "mcp", isList: true},
	"indusagi": {file: ".config/indusvx/mcp.json", container: "servers", url: "url"},
}

const shellVariable, shellValue = "FROM_SHELL", "from the shell"

// generator makes up entries in one agent's dialect.
type generator struct {
	agentModel
	*rand.Rand
	address string
}

func (g generator) sometimes() bool { return g.IntN(2) == 0 }

func (g generator) pick(words ...string) string { return words[g.IntN(len(words))] }

func (g generator) token() string { return fmt.Sprintf("tok-%d", 1000+g.IntN(3)) } // few, so that entries share some

func (g generator) local() object {
	entry := object{}
	maps.Copy(entry, g.stdio)
	args := []string{g.pick("plain", "two words", "é", `quo"te`, "--key=id")}
	if g.sometimes() {
		args = append(args, "--api-key", g.token())
	}
	if g.isArgv {
		entry["command"] = append([]string{"probe-program"}, args...)
	} else {
		entry[cmp.Or(g.command, "command")], entry["args"] = "probe-program", args
	}
	env := object{"PROBE_TAG_KEY": "production"}
	if g.sometimes() {
		env["PROBE_TOKEN"] = g.token()
	}
	if g.variable != "" && g.sometimes() {
		env["PROBE_SHELL"] = fmt.Sprintf(g.variable, shellVariable)
	}
	entry[cmp.Or(g.env, "env")] = env
	if g.cwd != "" && g.sometimes() {
		entry[g.cwd] = "/usr"
	}
	return entry
}

func (g generator) remote() object {
	entry := object{g.url: g.address + "/mcp" + g.pick("", "?v=1", "?api_key="+g.token())}
	maps.Copy(entry, g.http)
	headers := object{"X-Probe": g.pick("a", "b")}
	switch {
	case g.bearer != "" && g.sometimes():
		entry[g.bearer] = g.token()
	case g.sometimes():
		headers["Authorization"] = "Bearer " + g.token()
	}
	if outer, inner, isNested := strings.Cut(cmp.Or(g.headers, "headers"), "."); isNested {
		entry[outer] = object{inner: headers}
	} else {
		entry[outer] = headers
	}
	return entry
}

func (g generator) entry() object {
	entry := g.local()
	if g.url != "" && g.IntN(3) == 0 {
		entry = g.remote()
	}
	if g.allow != "" && g.sometimes() {
		entry[g.allow] = []string{"read", g.pick("write", "drop", "dr*")}
	}
	if g.deny != "" && g.sometimes() {
		entry[g.deny] = []string{g.pick("write", "drop", "dr*")}
	}
	if g.IntN(6) == 0 {
		maps.Copy(entry, g.off)
	}
	return entry
}

// file has names that other agents use too, and one that the registry does not take as it is.
func (g generator) file(t *testing.T) string {
	entries, list := object{}, []object{}
	for _, name := range []string{"github", "db", "My.Notes", g.pick("one", "two")} {
		entry := g.entry()
		if entries[name] = entry; g.isList {
			entry["name"] = name
			list = append(list, entry)
		}
	}
	root := object{cmp.Or(g.container, "mcpServers"): entries}
	if g.isList {
		root = object{cmp.Or(g.container, "mcpServers"): list}
	}
	marshal := json.Marshal
	if strings.HasSuffix(g.agentModel.file, ".toml") {
		marshal = toml.Marshal
	} else if strings.HasSuffix(g.agentModel.file, ".yaml") {
		marshal = yaml.Marshal
	}
	text, err := marshal(root)
	noError(t, err)
	return string(text)
}

// meaning is what a name gives the agent: what is reached, and which tools it may call.
type meaning struct {
	Seen  sighting
	Tools []string
}

// meanings does as the agent would with each entry of its file that is switched on.
func (m agentModel) meanings(h *agentHome, only map[string]meaning) map[string]meaning {
	text, err := os.ReadFile(h.Path(m.file))
	noError(h.t, err)
	unmarshal := yaml.Unmarshal // JSON is YAML too
	if strings.HasSuffix(m.file, ".toml") {
		unmarshal = toml.Unmarshal
	}
	var root object
	noError(h.t, unmarshal(text, &root))
	container, err := json.Marshal(root[cmp.Or(m.container, "mcpServers")])
	noError(h.t, err)
	found := map[string]meaning{}
	gjson.ParseBytes(container).ForEach(func(key, entry gjson.Result) bool {
		name := key.String()
		if m.isList {
			name = entry.Get("name").String()
		}
		_, isAsked := only[name]
		if (only == nil || isAsked) && !m.isOff(entry) {
			found[name] = m.meaningOf(h, entry)
		}
		return true
	})
	return found
}

func (m agentModel) isOff(entry gjson.Result) bool {
	for key, value := range m.off {
		if entry.Get(key).Value() == value {
			return true
		}
	}
	return false
}

func (m agentModel) meaningOf(h *agentHome, entry gjson.Result) meaning {
	const list = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	var reply string
	if m.url != "" && entry.Get(m.url).Exists() {
		reply = m.dial(h.t, entry, list)
	} else {
		reply = m.start(h, entry, list)
	}
	var found meaning
	if err := json.Unmarshal([]byte(gjson.Get(reply, "result.seen").Raw), &found.Seen); err != nil {
		h.t.Fatalf("%s gives %s", entry, reply)
	}
	allowed, denied := stringsOf(entry.Get(m.allow)), stringsOf(entry.Get(m.deny))
	for _, tool := range stringsOf(gjson.Get(reply, "result.tools.#.name")) {
		if (allowed == nil || slices.Contains(allowed, "*") || slices.Contains(allowed, tool)) && !slices.Contains(denied, tool) {
			found.Tools = append(found.Tools, tool)
		}
	}
	return found
}

func stringsOf(list gjson.Result) (texts []string) {
	for _, item := range list.Array() {
		texts = append(texts, item.String())
	}
	return texts
}

func (m agentModel) dial(t *testing.T, entry gjson.Result, message string) string {
	request, err := http.NewRequest(http.MethodPost, entry.Get(m.url).String(), strings.NewReader(message))
	noError(t, err)
	for name, value := range entry.Get(cmp.Or(m.headers, "headers")).Map() {
		request.Header.Set(name, value.String())
	}
	if m.bearer != "" && entry.Get(m.bearer).Exists() {
		request.Header.Set("Authorization", "Bearer "+entry.Get(m.bearer).String())
	}
	response, err := http.DefaultClient.Do(request)
	noError(t, err)
	defer response.Body.Close()
	var reply bytes.Buffer
	_, err = reply.ReadFrom(response.Body)
	noError(t, err)
	return reply.String()
}

func (m agentModel) start(h *agentHome, entry gjson.Result, message string) string {
	const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	argv := append(stringsOf(entry.Get(cmp.Or(m.command, "command"))), stringsOf(entry.Get("args"))...)
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdin = h.Path("project"), slices.Clone(h.Env), strings.NewReader(handshake+message+"\n")
	if m.cwd != "" {
		command.Dir = cmp.Or(entry.Get(m.cwd).String(), command.Dir)
	}
	for name, value := range entry.Get(cmp.Or(m.env, "env")).Map() {
		text := value.String()
		if m.variable != "" {
			text = strings.ReplaceAll(text, fmt.Sprintf(m.variable, shellVariable), shellValue)
		}
		command.Env = append(command.Env, name+"="+text)
	}
	output, _ := command.Output() // a failure is in the reply
	return gjson.GetBytes(output, `..#(id==2)`).Raw
}

// Import then export changes neither what a name starts, nor with which credential, nor which tools it may call.
// Each agent is tried beside two others, whose servers have the same names.
func TestImportThenExportKeepsEveryMeaning(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(probeHandler))
	t.Cleanup(server.Close)
	ids := slices.Sorted(maps.Keys(agentModels))
	for seed, agent := range agents.Builtin() {
		if agent.MCP == nil {
			continue
		}
		t.Run(agent.ID, func(t *testing.T) {
			t.Parallel()
			if !slices.Contains(ids, agent.ID) {
				t.Fatal("every agent needs a model")
			}
			random := rand.New(rand.NewPCG(uint64(seed), 13))
			chosen := slices.Compact(slices.Sorted(slices.Values([]string{agent.ID, ids[random.IntN(len(ids))], ids[random.IntN(len(ids))]})))
			files := tree{}
			for _, id := range chosen {
				files[agentModels[id].file] = generator{agentModels[id], random, server.URL}.file(t)
			}
			keepsMeanings(t, files, chosen, random)
		})
	}
}

func keepsMeanings(t *testing.T, files tree, agents []string, random *rand.Rand) {
	home := newAgentHome(t, files)
	home.Env = append(home.Env, shellVariable+"="+shellValue)
	before := map[string]map[string]meaning{}
	for _, id := range agents {
		before[id] = agentModels[id].meanings(home, nil)
	}
	imports := []string{"import", "--yes"}
	if random.IntN(3) > 0 {
		imports = append(imports, "--keep-both")
	}
	t.Log(home.toolctl(imports...))
	for _, flags := range [][]string{nil, {"--mode", "launcher"}, {"--remove"}} {
		t.Log(home.toolctl(slices.Concat([]string{"export"}, agents, flags)...))
		for _, id := range agents {
			if diff := gocmp.Diff(before[id], agentModels[id].meanings(home, before[id])); diff != "" {
				t.Fatalf("%s after export %q (-before +after):\n%s\nfrom %s", id, flags, diff, files[agentModels[id].file])
			}
		}
		if flags == nil && slices.Contains(imports, "--keep-both") {
			for name, content := range home.snapshot() {
				if strings.Contains(content, "tok-100") {
					t.Errorf("%s still holds a token:\n%s", name, content)
				}
			}
		}
	}
}
