package doctor

import (
	"time"

	"toolctl/exporters"
	"toolctl/plugins"
)

// Finding is the result for a problem of the set-up, named after the part that has it.
func Finding(problem exporters.Problem, redact func(string) string) Result {
	result := Result{
		Name: problem.Agent, Kind: Setup, Status: Warning, Cause: plugins.Cause(problem.Cause),
		Summary: problem.Summary, Detail: problem.Detail, Fix: problem.Fix, CheckedAt: time.Now().UTC(),
	}
	if problem.Breaks {
		result.Status = Error
	}
	result.clean(redact)
	return result
}
