package doctor

import (
	"toolctl/plugins"
	"toolctl/secrets"
)

// weighDoubts names what is doubtful about the entry's own text. An expression or a placeholder matters only
// where the server failed, since some servers expand such text by themselves.
func (c *check) weighDoubts() {
	hasFailed := c.result.Status == Error && c.result.Stage != StageResolve
	for _, doubt := range secrets.Doubts(c.entry) {
		concern := Concern{Cause: plugins.Cause(doubt.Kind), Summary: doubt.Summary, Fix: doubt.Fix}
		switch {
		case doubt.Kind == secrets.InArguments, doubt.Kind == secrets.InFallback:
			c.result.warn(concern)
		case doubt.Kind != secrets.LooksRandom && hasFailed:
			c.result.warn(concern)
			c.result.Fix = doubt.Summary + ": " + doubt.Fix + "; otherwise " + c.result.Fix
			hasFailed = false // the first is named in the next step, and mending it shows the others
		}
	}
}
