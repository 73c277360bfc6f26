package exporters

import (
	"cmp"
	"fmt"
	"time"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// usualCallLimit is the least that any agent waits for a call unless it is told otherwise.
const usualCallLimit = time.Minute

// Timeout is a key that holds a number of units.
type Timeout struct {
	Key  string
	Unit time.Duration
	// Least is the smallest value that means what the registry's does.
	Least     time.Duration
	Fractions bool
	// Start is set where the key for calls limits the start too. It is how long a start may take without the key.
	Start time.Duration
}

// callsAndStart is such a key. A short limit for calls would cut a start short, so the launcher has to enforce that.
func callsAndStart(key string, start time.Duration) Timeout {
	return Timeout{Key: key, Unit: time.Millisecond, Least: registry.DefaultStartupTimeout, Start: start}
}

// timeouts writes those of a native entry. Its error names one that the agent cannot express.
func (d *MCPDialect) timeouts(entry *registry.Entry, fields *splice.Object) error {
	return cmp.Or(
		d.StartupTimeout.write("startup_timeout", time.Duration(entry.StartupTimeout), fields),
		d.CallTimeout.write("call_timeout", time.Duration(entry.CallTimeout), fields))
}

// outwait writes those of a launcher entry. The launcher enforces them, but the agent must not give up before it does.
func (d *MCPDialect) outwait(entry *registry.Entry, fields *splice.Object) {
	start, call := time.Duration(entry.StartupTimeout), time.Duration(entry.CallTimeout)
	if usual := d.CallTimeout.Start; usual > 0 && (call > 0 || start > usual) {
		call = max(cmp.Or(call, usualCallLimit), start)
	}
	d.StartupTimeout.writeAtLeast(start, fields)
	d.CallTimeout.writeAtLeast(call, fields)
}

func (t Timeout) writeAtLeast(limit time.Duration, fields *splice.Object) {
	if limit == 0 || t.Key == "" {
		return
	}
	if !t.Fractions {
		limit = (limit + t.Unit - 1).Truncate(t.Unit)
	}
	_ = t.write("", max(limit, t.Least), fields) // the key can hold this
}

func (t Timeout) write(name string, limit time.Duration, fields *splice.Object) error {
	switch {
	case limit == 0:
	case t.Key == "":
		return fmt.Errorf("the agent has no %s", name)
	case limit < t.Least || limit%t.Unit != 0 && !t.Fractions:
		return fmt.Errorf("the agent cannot hold a %s of %s", name, limit)
	case limit%t.Unit != 0:
		put(fields, t.Key, float64(limit)/float64(t.Unit))
	default:
		put(fields, t.Key, int64(limit/t.Unit))
	}
	return nil
}

func (t Timeout) read(source *reader) registry.Duration {
	const longest = 365 * 24 * time.Hour // beyond it, a number means "never"
	var units float64
	switch number := source.value[t.Key].(type) {
	case int64:
		units = float64(number)
	case float64:
		units = number
	}
	if limit := units * float64(t.Unit); limit >= float64(max(t.Least, time.Millisecond)) && limit < float64(longest) {
		source.take(t.Key)
		return registry.Duration(time.Duration(limit).Round(time.Millisecond))
	}
	return 0
}

// StartLimit is how long the agent waits for the entry to start, or zero if that is not known.
func (a *Agent) StartLimit(entry *registry.Entry) time.Duration {
	if entry.Kind != registry.MCP || a.MCP == nil {
		return 0
	}
	if dialect, ok := a.MCP.Dialect.(*MCPDialect); ok && (dialect.StartupTimeout.Key != "" || dialect.CallTimeout.Start > 0) {
		return cmp.Or(time.Duration(entry.StartupTimeout), a.Runtime.StartLimit, dialect.CallTimeout.Start)
	}
	return a.Runtime.StartLimit
}
