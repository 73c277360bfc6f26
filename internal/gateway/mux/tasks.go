package mux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"toolctl/internal/rpc"
)

const (
	offeredTasks = `{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`
	relatedTask  = "io.modelcontextprotocol/related-task"
	// maxTasks bounds what is remembered for one client.
	maxTasks = 1024
	// taskListWait is how long a list of tasks waits for their present states.
	taskListWait = 2 * time.Second
)

var errTaskLost = errors.New("it has ended since it took the task; call the tool again if that is safe")

// task is work that a server goes on with after it has answered a call. Only that call's client hears of it.
// The lock guards state and isOver.
type task struct {
	client  *client
	process *process
	// id is the server's.
	id    string
	since time.Time
	// token and sentAs are the call's, since its progress goes on.
	token, sentAs []byte
	// state is the task as the server last described it.
	state  []byte
	isOver bool
}

// showTask keeps apart the ids of different servers, and of one server before and after a restart.
func (p *process) showTask(id string) string { return p.taskPrefix + id }

// withShownTask renames the task at a path, if one is named there.
func (p *process) withShownTask(message []byte, path ...string) []byte {
	raw := rpc.Get(message, path...)
	if id, isText := rpc.Text(raw); isText {
		return rpc.Patch(nil, message, rpc.Swap(raw, rpc.Quote(p.showTask(id))))
	}
	return message
}

// ownTask returns the edit that gives a task its server's id again, and the task if it is the client's. It needs the lock.
func (c *client) ownTask(raw []byte) (rpc.Edit, *task) {
	shown, _ := rpc.Text(raw)
	if t := c.tasks[shown]; t != nil {
		return rpc.Swap(raw, rpc.Quote(t.id)), t
	}
	return rpc.Edit{}, nil
}

// note needs the lock.
func (t *task) note(state []byte) {
	if !t.isOver && rpc.String(state, "taskId") == t.id {
		t.state, t.isOver = bytes.Clone(state), slices.Contains([]string{"completed", "failed", "cancelled"}, rpc.String(state, "status"))
	}
}

// forget cancels the task unless it is over. It needs the lock.
func (t *task) forget() {
	delete(t.client.tasks, t.process.showTask(t.id))
	delete(t.process.tasks, t.id)
	if !t.isOver && t.process.ctx.Err() == nil {
		t.process.audience.abandoned(t.client)
		t.process.tell("tasks/cancel", rpc.Object("taskId", rpc.Quote(t.id)))
	}
}

// tasksByAge needs the lock.
func (c *client) tasksByAge() []*task {
	return slices.SortedFunc(maps.Values(c.tasks), func(a, b *task) int { return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.id, b.id)) })
}

// adopt gives the client the task that its call has made. It needs the lock.
func (c *call) adopt(p *process, state []byte) {
	id := rpc.String(state, "taskId")
	if id == "" {
		return
	}
	if earlier := p.tasks[id]; earlier != nil {
		earlier.isOver = true
		earlier.forget()
	}
	if len(c.client.tasks) >= maxTasks {
		all := c.client.tasksByAge()
		all[max(0, slices.IndexFunc(all, func(t *task) bool { return t.isOver || t.process.ctx.Err() != nil }))].forget()
	}
	t := &task{client: c.client, process: p, id: id, since: c.start, token: c.token, sentAs: c.sentAs}
	t.note(state)
	if c.client.tasks[p.showTask(id)], p.tasks[id] = t, t; !c.mux.clients[c.client] {
		t.forget()
	}
}

// followTask learns from the response to a call that makes a task or is about one, and renames the task in it.
func (c *call) followTask(p *process, response []byte) []byte {
	result := rpc.Get(response, "result")
	c.mux.mu.Lock()
	switch {
	case c.task == nil:
		c.adopt(p, rpc.Get(result, "task"))
	case c.method == "tasks/result":
		c.task.isOver = true
	default:
		c.task.note(result)
	}
	c.mux.mu.Unlock()
	response = p.withShownTask(response, "result", "_meta", relatedTask, "taskId")
	switch {
	case c.task == nil:
		return p.withShownTask(response, "result", "task", "taskId")
	case c.method == "tasks/result":
		return response
	}
	return p.withShownTask(response, "result", "taskId")
}

// forwardToTask sends a request to the process that has the task.
func (c *client) forwardToTask(r request) {
	m := c.mux
	fields, isClear := rpc.Fields(r.params, "taskId", "_meta")
	m.mu.Lock()
	rename, t := c.ownTask(fields[0])
	if t == nil || !isClear {
		m.mu.Unlock()
		c.refuse(r.id, rpc.CodeInvalidParams, fmt.Sprintf("this connection has no task %.200s; see tasks/list", fields[0]))
		return
	}
	token := rpc.Get(fields[1], "progressToken")
	related, _ := c.ownTask(rpc.Get(fields[1], relatedTask, "taskId"))
	open := &call{
		mux: m, client: c, id: bytes.Clone(r.id), token: bytes.Clone(token), sentAs: m.newID(),
		route: route{server: t.process.server}, task: t, method: r.method,
	}
	m.calls[string(open.sentAs)], c.calls[rpc.Key(r.id)] = open, open
	m.mu.Unlock()
	open.submit(rpc.Patch(nil, r.message, rpc.Swap(r.id, open.sentAs), rpc.Swap(token, open.sentAs), rename, related))
}

// listTasks asks for each of the client's tasks, since a server's own list would hold other clients' too.
func (c *client) listTasks(id []byte) {
	m, key := c.mux, rpc.Key(id)
	m.mu.Lock()
	c.waiting[key] = true
	tasks := c.tasksByAge()
	m.mu.Unlock()
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), taskListWait)
		defer cancel()
		var states [][]byte
		for _, t := range tasks {
			if state := t.refresh(ctx); state != nil {
				states = append(states, t.process.withShownTask(state, "taskId"))
			}
		}
		if c.stopsWaitingFor(key) {
			c.emit(rpc.Response(id, rpc.Object("tasks", rpc.Array(states))))
		}
	}()
}

// refresh returns the last known state if the server is slow, and nil if it no longer has the task.
func (t *task) refresh(ctx context.Context) []byte {
	var state []byte
	err := cmp.Or(ctx.Err(), t.process.ctx.Err())
	if err == nil {
		state, err = t.process.ask(ctx, "tasks/get", rpc.Object("taskId", rpc.Quote(t.id)))
	}
	t.client.mux.mu.Lock()
	defer t.client.mux.mu.Unlock()
	if _, isRefused := errors.AsType[*refusal](err); isRefused || t.process.ctx.Err() != nil {
		return nil
	}
	if rpc.String(state, "taskId") == t.id {
		t.isOver = false
		t.note(state)
	}
	return t.state
}

// addresseeOf is addressee for a message that may name a task. It needs the lock.
func (p *process) addresseeOf(taskID string) *client {
	switch t := p.tasks[taskID]; {
	case t != nil:
		return t.client
	case taskID != "" && p.audience.isShared:
		return nil // It may be a task that another client has left.
	}
	return p.addressee()
}

// taskProgress returns the client and its token, if the server's token is that of a call which made a task.
func (p *process) taskProgress(token []byte) (*client, []byte) {
	p.mux.mu.Lock()
	defer p.mux.mu.Unlock()
	for _, t := range p.tasks {
		if bytes.Equal(t.sentAs, token) {
			return t.client, t.token
		}
	}
	return nil, nil
}
