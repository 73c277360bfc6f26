package registry

import (
	"math"
	"testing"
	"time"
)

// The texts are what Go 1.26 gave for %#v. Stored digests depend on them.
func TestDigestTextIsPinned(t *testing.T) {
	moment := func(zone *time.Location) time.Time { return time.Date(1979, 5, 27, 7, 32, 1, 500, zone) }
	const date = "time.Date(1979, time.May, 27, 7, 32, 1, 500, "
	for _, test := range []struct {
		value any
		want  string
	}{
		{map[string]any{"b": true, "a": int64(-16)}, `map[string]interface {}{"a":-16, "b":true}`},
		{[]any{[]any{}, map[string]any{}, nil}, `[]interface {}{[]interface {}{}, map[string]interface {}{}, interface {}(nil)}`},
		{[]any{1.0, 0.1, 123456.5, 1e6, 1e21, 1e-7}, `[]interface {}{1, 0.1, 123456.5, 1e+06, 1e+21, 1e-07}`},
		{[]any{math.Inf(1), math.Inf(-1), math.NaN()}, `[]interface {}{+Inf, -Inf, NaN}`},
		{"a \"b\"\\\n\x00\x7f\xff", `"a \"b\"\\\n\x00\x7f\xff"`},
		{"é😀\u00a0\u200b", `"é😀\u00a0\u200b"`},
		{"\U0001fae9", `"\U0001fae9"`}, // new in Unicode 16
		{moment(time.UTC), date + "time.UTC)"},
		{moment(time.Local), date + "time.Local)"},
		{moment(time.FixedZone("", 3600)), date + `time.Location(""))`},
		{moment(time.FixedZone("date-local", 0)), date + `time.Location("date-local"))`},
	} {
		if got := digestText(test.value); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
