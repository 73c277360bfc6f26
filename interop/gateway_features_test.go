//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"toolctl/internal/testkit"
)

// everythingCalls has a call of each tool that answers by itself or by asking the client.
var everythingCalls = []struct {
	tool      string
	arguments object
}{
	{"echo", object{"message": "<é> \"\u2028\" 😀\n"}},
	{"echo", object{"message": 7}},
	{"get-annotated-message", object{"messageType": "error", "includeImage": true}},
	{"get-resource-links", object{"count": 4}},
	{"get-resource-reference", object{"resourceType": "Text", "resourceId": 3}},
	{"get-structured-content", object{"location": "Chicago"}},
	{"get-sum", object{"a": 0.1, "b": 1e21}},
	{"get-tiny-image", object{}},
	{"gzip-file-as-resource", object{"name": "note.gz", "data": "data:text/plain,hello"}},
	{"get-roots-list", object{}},
	{"trigger-sampling-request", object{"prompt": "a question", "maxTokens": 5}},
	{"trigger-elicitation-request", object{}},
	{"trigger-url-elicitation", object{"url": "http://127.0.0.1/never-opened", "elicitationId": "one"}},
	{"simulate-research-query", object{"topic": "tasks"}},
}

// tour uses every feature of the everything server, and keeps each answer under a label.
type tour struct {
	*mcpClient
	answers map[string]string
	// serverInput returns all that the server has been sent.
	serverInput func() string
}

var clockTime = regexp.MustCompile(`\d+:\d\d:\d\d.[AP]M`)

// keep notes an answer without what must differ: names, clock values, and the fields of the stateless era.
func (r *tour) keep(label string, answer gjson.Result) {
	value := answer.Value()
	if fields, ok := value.(object); ok {
		meta, _ := fields["_meta"].(object)
		maps.DeleteFunc(meta, func(key string, _ any) bool { return r.era == modernEra && strings.HasPrefix(key, metaKey) })
		if len(meta) == 0 {
			delete(fields, "_meta")
		}
		if r.era == modernEra {
			delete(fields, "resultType")
			delete(fields, "ttlMs")
			delete(fields, "cacheScope")
		}
	}
	text, err := json.MarshalIndent(value, "", " ")
	check(r.t, err)
	r.answers[label] += clockTime.ReplaceAllString(strings.ReplaceAll(string(text), `"name": "`+r.prefix, `"name": "`), "TIME") + "\n"
}

func (r *tour) ask(label, method string, params object) gjson.Result {
	r.t.Helper()
	reply := r.reply(method, params)
	if failure := reply.Get("error"); failure.Exists() {
		r.keep(label, failure)
		return failure
	}
	r.keep(label, reply.Get("result"))
	return reply.Get("result")
}

func (r *tour) use(tool string, arguments object) {
	r.t.Helper()
	r.ask("tool "+tool, "tools/call", r.toolCall(tool, arguments))
}

func (r *tour) resourcesAndPrompts() {
	for _, uri := range texts(r.ask("resources", "resources/list", object{}).Get("resources.#.uri")) {
		r.ask("read "+uri, "resources/read", object{"uri": uri})
	}
	templates := texts(r.ask("templates", "resources/templates/list", object{}).Get("resourceTemplates.#.uriTemplate"))
	for _, template := range templates {
		r.ask("complete "+template, "completion/complete",
			object{"ref": object{"type": "ref/resource", "uri": template}, "argument": object{"name": "resourceId", "value": "1"}})
	}
	r.ask("read by template", "resources/read", object{"uri": "demo://resource/dynamic/text/5"})

	r.ask("prompts", "prompts/list", object{})
	for prompt, arguments := range map[string]object{
		"simple-prompt":      {},
		"args-prompt":        {"city": "Zürich"},
		"completable-prompt": {"department": "Sales", "name": "Eve"},
		"resource-prompt":    {"resourceType": "Text", "resourceId": "2"},
	} {
		r.ask("prompt "+prompt, "prompts/get", r.toolCall(prompt, arguments))
	}
	r.ask("prompt without its argument", "prompts/get", r.toolCall("args-prompt", object{}))
	r.ask("complete a prompt", "completion/complete", object{
		"ref":      object{"type": "ref/prompt", "name": r.prefix + "completable-prompt"},
		"argument": object{"name": "name", "value": ""}, "context": object{"arguments": object{"department": "Sales"}},
	})
}

func (r *tour) tools() {
	for _, call := range everythingCalls {
		r.use(call.tool, call.arguments)
	}
	for _, question := range r.asked {
		if method := question.Get("method").Str; method != "roots/list" {
			r.keep("question "+method, question.Get("params"))
		}
	}
	r.ask("read what a tool made", "resources/read", object{"uri": "demo://resource/session/note.gz"})
	// The rest of the environment is the launcher's own business.
	environment := r.result("tools/call", r.toolCall("get-env", object{})).Get("content.0.text").Str
	r.keep("tool get-env", gjson.Get(environment, "GREETING"))
}

func (r *tour) progressAndCancellation() {
	const tool, steps = "trigger-long-running-operation", 3
	call := r.toolCall(tool, object{"duration": 0.3, "steps": steps})
	call["_meta"] = object{"progressToken": "mine"}
	r.ask("tool "+tool, "tools/call", call)
	for range steps {
		r.keep("progress", r.notice("progress"))
	}

	call["arguments"] = object{"duration": 2, "steps": 20}
	cancelled := r.begin("tools/call", call)
	r.notice("progress")
	r.send(object{"method": "notifications/cancelled", "params": object{"requestId": cancelled}})
	r.use(tool, object{"duration": 2.5, "steps": 1})
	if slices.ContainsFunc(r.heard, isReplyTo(cancelled)) {
		r.t.Error("the cancelled call was answered")
	}
	input := r.serverInput()
	id := gjson.Get(input, `..#(params.arguments.steps==20).id`).Raw
	if got := gjson.Get(input, `..#(method=="notifications/cancelled").params.requestId`).Raw; id == "" || got != id {
		r.t.Errorf("the server was told to cancel %q, want %q", got, id)
	}
}

func (r *tour) subscriptionsAndLogging() {
	const uri = "demo://resource/static/document/features.md"
	if r.era == modernEra {
		r.logLevel = "debug"
		r.begin("subscriptions/listen", object{"notifications": object{"resourceSubscriptions": []string{uri}}})
		r.notice("subscriptions/acknowledged")
	} else {
		r.result("logging/setLevel", object{"level": "debug"})
		r.result("resources/subscribe", object{"uri": uri})
	}
	r.use("toggle-subscriber-updates", object{})
	r.keep("update", r.notice("resources/updated"))
	r.use("toggle-subscriber-updates", object{})

	r.use("toggle-simulated-logging", object{})
	// The server draws the level at random, and names it in the text.
	entry := r.await("a log entry", func(message gjson.Result) bool {
		return isNotice("message")(message) && strings.HasSuffix(message.Get("params.data").Str, "message")
	}).Get("params")
	if !strings.HasPrefix(strings.ToLower(entry.Get("data").Str), cmp.Or(entry.Get("level").Str, "no level")) {
		r.t.Errorf("the log entry has lost its level: %s", entry.Raw)
	}
	r.use("toggle-simulated-logging", object{})
}

// takeTour goes through the gateway when there is a prefix, and otherwise straight to the server.
func takeTour(t *testing.T, era, prefix string) map[string]string {
	home := NewHome(t, bin)
	home.Env = append(home.Env, "TOOLCTL_STORE=file")
	command := []string{"sh", "-c", `tee -a "$0" | mcp-server-everything`, home.Path("input")}
	if prefix == "" {
		home.Env = append(home.Env, "GREETING=hello")
	} else {
		toolctl(t, home, "", append([]string{"add", "everything", "--env", "GREETING=hello", "--"}, command...)...)
		command = []string{testkit.Executable(bin, "toolctl"), "serve"}
	}
	r := &tour{dialMCP(t, home, era, command[0], command[1:]...), map[string]string{}, func() string { return readIfPresent(t, home, "input") }}
	defer r.hangUp()
	r.prefix, r.root = prefix, "file:///the/project"

	r.resourcesAndPrompts()
	for _, tool := range r.result("tools/list", object{}).Get("tools").Array() {
		if name, ours := strings.CutPrefix(tool.Get("name").Str, prefix); ours {
			r.keep("definition of "+name, tool)
		}
	}
	r.tools()
	r.progressAndCancellation()
	r.subscriptionsAndLogging()
	return r.answers
}

// TestGatewayAnswersAsTheServerDoes compares both eras with a direct client of the older, the only one the server speaks.
func TestGatewayAnswersAsTheServerDoes(t *testing.T) {
	t.Parallel()
	direct := takeTour(t, legacyEra, "")
	for label := range direct {
		if name, isTool := strings.CutPrefix(label, "definition of "); isTool && direct["tool "+name] == "" {
			t.Errorf("the tour leaves out the tool %s", name)
		}
	}
	for label, want := range map[string]string{
		"tool get-roots-list": "file:///the/project", "tool trigger-sampling-request": "a canned answer", "tool trigger-elicitation-request": "Zoë",
		"tool get-env": "hello", "complete a prompt": "Eve", "read what a tool made": "blob", "read by template": "TIME",
	} {
		if !strings.Contains(direct[label], want) {
			t.Errorf("directly, %s lacks %q: %s", label, want, direct[label])
		}
	}
	for _, era := range []string{legacyEra, modernEra} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			relayed := takeTour(t, era, "everything_")
			labels := maps.Clone(direct)
			maps.Copy(labels, relayed)
			for _, label := range slices.Sorted(maps.Keys(labels)) {
				if diff := udiff.Unified("direct", "gateway", direct[label], relayed[label]); diff != "" {
					t.Errorf("%s:\n%.1500s", label, diff)
				}
			}
			t.Logf("%d answers compared", len(labels))
		})
	}
}
