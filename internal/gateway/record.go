package gateway

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/activity"
	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/registry"
)

// introductions is how many of its first requests an agent has to say who it is.
const introductions = 8

// track makes a request pending, with what its record will need.
func (r *relay) track(envelope rpc.Envelope, message []byte) {
	if r.Recorder == nil {
		r.pending.add(envelope, toolUse{})
		return
	}
	if r.asked++; r.agent == "" && r.asked <= introductions {
		params := rpc.Get(message, "params")
		info := rpc.Get(params, "_meta", mcp.KeyClientInfo)
		if envelope.Calls("initialize") {
			info = rpc.Get(params, "clientInfo")
		}
		r.agent = rpc.String(info, "name")
		r.Recorder.Client(r.agent)
	}
	var call toolUse
	if envelope.Calls("tools/call") {
		// Unlike rpc.Get, this stops at the name, which usually stands before the arguments.
		call = toolUse{agent: r.agent, tool: gjson.GetBytes(message, "params.name").Str, start: time.Now()}
	}
	r.pending.add(envelope, call)
}

// toolUse is zero for a request that calls no tool.
type toolUse struct {
	agent, tool string
	start       time.Time
}

func (r *relay) record(call toolUse, outcome string) {
	if !call.start.IsZero() && outcome != "" {
		r.Recorder.Call(activity.Call{
			Agent: call.agent, Server: r.Target.Name, Tool: call.tool, Kind: registry.MCP,
			Start: call.start, Duration: time.Since(call.start), Outcome: outcome,
		})
	}
}

// outcomeOf judges the response to a call. It is empty if the response asks for input, since the call then comes again.
func outcomeOf(server string, response []byte) string {
	isOurs := func(text []byte) bool {
		opening := rpc.Quote(about(server, "tool "))
		return bytes.HasPrefix(text, opening[:len(opening)-1])
	}
	result := rpc.Get(response, "result")
	if result == nil {
		if isOurs(rpc.Get(response, "error", "message")) {
			return activity.Refused
		}
		return activity.Failed
	}
	fields, _ := rpc.Fields(result, "isError", "resultType", "content")
	switch {
	case strings.Trim(string(fields[1]), `"`) == "input_required":
		return ""
	case string(fields[0]) != "true":
		return activity.OK
	case isOurs([]byte(gjson.GetBytes(fields[2], "0.text").Raw)):
		return activity.Refused
	}
	return activity.ToolError
}

func (r *relay) logLine(line []byte) {
	r.Recorder.Log(r.Target.Name, line)
	r.log.add(line)
}

// recordEnd notes the calls that the agent did not wait for, and why the relay has ended.
func (r *relay) recordEnd() {
	for _, request := range r.pending.list() {
		r.record(request.call, activity.Cancelled)
	}
	detail := ""
	if r.down.isSet() && !errors.Is(r.failure, errUnanswered) {
		detail = r.failure.Error()
	}
	r.Recorder.State(r.Target.Name, activity.Gone, detail)
}
