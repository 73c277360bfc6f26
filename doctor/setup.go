package doctor

import (
	"time"

	"toolctl/internal/problem"
)

// Finding is the result for a problem of the set-up, named after the part that has it.
func Finding(found problem.Problem, redact func(string) string) Result {
	result := Result{
		Name: found.Agent, Kind: Setup, Status: Warning, Cause: found.Cause,
		Summary: found.Summary, Detail: found.Detail, Fix: found.Fix, CheckedAt: time.Now().UTC(),
	}
	if found.Breaks {
		result.Status = Error
	}
	result.clean(redact)
	return result
}
