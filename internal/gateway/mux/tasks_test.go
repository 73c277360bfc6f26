package mux

import (
	"slices"
	"testing"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
)

func TestTasksStayWithTheirClient(t *testing.T) {
	one, serveOne := puppet(t)
	two, serveTwo := puppet(t)
	r := newRig(t, map[string]InProcess{"one": serveOne, "two": serveTwo})
	r.Update(entries("one", "two"))
	owner, other := r.rawClient(`{"elicitation":{}}`), r.rawClient(`{"elicitation":{}}`)
	r.awaitListed("one", "two")
	begin := func(client, server *peer, tool, id string) (shown, token string) {
		client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","task":{},"_meta":{"progressToken":"mine"}}}`)
		request := server.next(`"task":{}`)
		server.answer(request, `{"task":{"taskId":"`+id+`","status":"working"}}`)
		return rpc.String(client.next("taskId"), "result", "task", "taskId"), string(rpc.Get(request, "params", "_meta", "progressToken"))
	}
	ask := func(client *peer, method, id string) {
		client.say(`{"jsonrpc":"2.0","id":2,"method":"tasks/` + method + `","params":{"taskId":"` + id + `"}}`)
	}
	related := func(id string) string { return `"_meta":{"` + relatedTask + `":{"taskId":"` + id + `"}}` }
	first, token := begin(owner, one, "one_work", "a")
	second, _ := begin(owner, two, "two_work", "a")
	begin(other, one, "one_work", "b")
	if first == second {
		t.Fatalf("two servers' tasks are both %s", first)
	}
	for _, method := range []string{"get", "result", "cancel"} {
		ask(other, method, first)
		other.next("has no task")
	}

	one.say(`{"jsonrpc":"2.0","method":"notifications/tasks/status","params":{"taskId":"a","status":"input_required"}}`)
	owner.next(`"taskId":"` + first + `","status":"input_required"`)
	one.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":` + token + `,"progress":1}}`)
	owner.next(`"progressToken":"mine"`)
	ask(owner, "result", first)
	pending := one.next(`"tasks/result","params":{"taskId":"a"}`)
	one.say(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{` + related("a") + `}}`)
	owner.answer(owner.next(related(first)), `{`+related(first)+`}`)
	one.next(related("a"))
	one.answer(pending, `{"content":[],`+related("a")+`}`)
	owner.next(`"content":[],` + related(first))
	other.quiet()

	ask(owner, "list", "")
	one.answer(one.next("tasks/get"), `{"taskId":"a","status":"completed"}`)
	two.answer(two.next("tasks/get"), `{"taskId":"a","status":"working"}`)
	var listed []string
	for state := range rpc.Elements(rpc.Get(owner.next(`"tasks":`), "result", "tasks")) {
		listed = append(listed, rpc.String(state, "taskId"))
	}
	if !slices.Equal(listed, []string{first, second}) {
		t.Errorf("listed %q", listed)
	}

	ask(owner, "cancel", second)
	two.answer(two.next("tasks/cancel"), `{"taskId":"a","status":"cancelled"}`)
	owner.next(`"taskId":"` + second + `","status":"cancelled"`)

	r.Obey(activity.Order{Server: "two"})
	r.Obey(activity.Order{Server: "two", Start: true})
	ask(owner, "get", second)
	owner.next("has ended since")

	for _, c := range r.clientsThat(func(c *client) bool { return c.tasks[first] == nil }) {
		must(t, c.Close())
	}
	one.next(`"tasks/cancel","params":{"taskId":"b"}`)
}
