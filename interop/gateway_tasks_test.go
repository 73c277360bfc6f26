//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"toolctl/internal/testkit"
)

func TestGatewayRelaysTasks(t *testing.T) {
	t.Parallel()
	home := NewHome(t, bin)
	home.Env = append(home.Env, "TOOLCTL_STORE=file")
	toolctl(t, home, "", "add", "everything", "--", "mcp-server-everything")
	toolctl(t, home, "", "doctor")
	c := dialMCP(t, home, legacyEra, testkit.Executable(bin, "toolctl"), "serve")
	defer c.hangUp()
	begin := func(arguments object) string {
		call := object{"name": "everything_simulate-research-query", "arguments": arguments, "task": object{"ttl": 600000}}
		return c.result("tools/call", call).Get("task.taskId").Str
	}
	id := begin(object{"topic": "pythons", "ambiguous": true})
	result := c.result("tasks/result", object{"taskId": id})
	if !strings.Contains(result.Get("content.0.text").Str, "pythons") || !strings.Contains(result.Get("_meta").Raw, `"`+id+`"`) {
		t.Errorf("task %s ended with %s", id, result.Raw)
	}
	if len(c.asked) == 0 || !strings.Contains(c.asked[len(c.asked)-1].Raw, `"`+id+`"`) {
		t.Errorf("task %s asked no question: %v", id, c.asked)
	}
	if got := c.notice("tasks/status").Get("taskId").Str; got != id {
		t.Errorf("heard of task %s, want %s", got, id)
	}
	if got := c.result("tasks/get", object{"taskId": id}).Get("status").Str; got != "completed" {
		t.Errorf("the task is %s", got)
	}
	c.result("tasks/cancel", object{"taskId": begin(object{"topic": "dropped"})})
	if got := texts(c.result("tasks/list", object{}).Get("tasks.#.status")); !slices.Equal(got, []string{"completed", "cancelled"}) {
		t.Errorf("listed %q", got)
	}
}
