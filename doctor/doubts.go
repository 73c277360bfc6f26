package doctor

import (
	"toolctl/internal/problem"
	"toolctl/secrets"
)

// weighDoubts names what is doubtful about the entry's own text. An expression or a placeholder matters only
// where the server failed, since some servers expand such text by themselves.
func (c *check) weighDoubts() {
	hasFailed := c.result.Status == Error && c.result.Stage != StageResolve
	for _, doubt := range secrets.Doubts(c.entry) {
		switch {
		case doubt.Cause == secrets.InArguments, doubt.Cause == secrets.InFallback:
			c.warn(doubt)
		case doubt.Cause != secrets.LooksRandom && hasFailed:
			c.warn(doubt)
			c.remedy = problem.Advise("%s: %s; otherwise %s", doubt.Summary, doubt.Remedy, c.remedy)
			hasFailed = false // the first is named in the next step, and mending it shows the others
		}
	}
}
