package app

import (
	"fmt"
	"time"
)

// Ago gives an age in its largest unit, or a dash for the zero time.
func Ago(moment time.Time) string {
	const day = 24 * time.Hour
	switch age := max(0, time.Since(moment)); {
	case moment.IsZero():
		return "-"
	case age < time.Minute:
		return fmt.Sprintf("%ds ago", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < day:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", age/day)
	}
}
