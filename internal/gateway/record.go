package gateway

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/activity"
	"toolctl/internal/era"
	"toolctl/internal/wire"
	"toolctl/registry"
)

// introductions is how many of its first requests an agent has to say who it is.
const introductions = 8

// track makes a request pending, with what its record will need.
func (r *relay) track(envelope wire.Envelope, message []byte) {
	if r.Recorder == nil {
		r.pending.add(envelope, toolUse{})
		return
	}
	if r.asked++; r.agent == "" && r.asked <= introductions {
		params := wire.Get(message, "params")
		info := wire.Get(params, "_meta", era.KeyClientInfo)
		if envelope.Calls("initialize") {
			info = wire.Get(params, "clientInfo")
		}
		r.agent = wire.String(info, "name")
		r.Recorder.Client(r.agent)
	}
	var call toolUse
	if envelope.Calls("tools/call") {
		// Unlike wire.Get, this stops at the name, which usually stands before the arguments.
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
		opening := wire.Quote(about(server, "tool "))
		return bytes.HasPrefix(text, opening[:len(opening)-1])
	}
	result := wire.Get(response, "result")
	if result == nil {
		if isOurs(wire.Get(response, "error", "message")) {
			return activity.Refused
		}
		return activity.Failed
	}
	fields, _ := wire.Fields(result, "isError", "resultType", "content")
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
