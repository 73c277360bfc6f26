package registry

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a time span written as "30s" or "2m". Zero means not set.
type Duration time.Duration

// UnmarshalText refuses a bare number, since agents disagree on its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(text), " ", "")))
	if err != nil || parsed <= 0 {
		return fmt.Errorf(`%q is not a time span; write one with its unit, such as "30s" or "2m"`, text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes the form that UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		return strings.TrimSuffix(text, "0s")
	}
	return text
}
