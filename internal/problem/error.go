package problem

import (
	"errors"
	"strings"
)

type advisedError struct {
	err    error
	remedy Remedy
}

func (e *advisedError) Error() string { return e.err.Error() + "; " + e.remedy.String() }

func (e *advisedError) Unwrap() error { return e.err }

// WithFix adds the next step, given as for Advise, to an error. Split takes the two apart again.
func WithFix(err error, format string, args ...any) error {
	return &advisedError{err, Advise(format, args...)}
}

// Split returns what happened and the next step, which is empty unless err wraps a Fault or comes from WithFix.
// What a wrapper added stays on the side where it stands.
func Split(err error) (detail string, remedy Remedy) {
	if advised, ok := errors.AsType[*advisedError](err); ok {
		_, remedy = Split(advised.err) // the first of several steps
		if remedy.IsZero() {
			remedy = advised.remedy
		}
	} else if fault, ok := errors.AsType[*Fault](err); ok {
		remedy = Text(fault.Fix)
	}
	detail, later, found := strings.Cut(err.Error(), "; "+remedy.String())
	if remedy.IsZero() || !found {
		return err.Error(), Remedy{}
	}
	return detail, Advise("%s%s", remedy, later)
}
