package plugins

import (
	"errors"
	"fmt"
)

// CauseUndelivered means that a message could not be sent and the driver gave no cause of its own.
// A Closed event with the real reason often follows.
const CauseUndelivered Cause = "not-delivered"

// AsFault returns the Fault in err's chain, or else describes err as one with the given cause.
func AsFault(err error, otherwise Cause) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Cause: otherwise, Detail: err.Error()}
}

func tooLarge(size int) *Fault {
	return &Fault{Cause: CauseTooLarge, Detail: fmt.Sprintf("a message of %d bytes is over the limit of %d MiB", size, MaxMessageSize>>20)}
}
