// Package secrets owns the stores that hold secret values, the resolving of references at launch,
// and the finding and redaction of credentials in text.
package secrets

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"toolctl/internal/busguard"
)

// The variables that steer the store.
const (
	// PassphraseVariable holds the passphrase of the file store.
	PassphraseVariable = "TOOLCTL_PASSPHRASE"
	// StoreVariable names the store to use when none has been chosen yet.
	StoreVariable = "TOOLCTL_STORE"
	// TimeoutVariable replaces the time that a keyring gets to answer.
	TimeoutVariable = "TOOLCTL_STORE_TIMEOUT"
)

// initialized tells that this binary would serve as the keyring child if it were started again.
var initialized atomic.Bool

// Init must be the first call in main. It restores the bus address that busguard hid.
// In the short-lived keyring child it serves one request and exits.
func Init() {
	if busguard.IsChild() {
		serveChild()
	}
	busguard.Restore()
	initialized.Store(true)
}

// Backend names a kind of store.
type Backend string

// The kinds of store.
const (
	SecretService Backend = "secret-service"
	Keychain      Backend = "keychain"
	WinCred       Backend = "wincred"
	File          Backend = "file"
)

// ParseBackend reads the name of a store that exists on this operating system.
func ParseBackend(name string) (Backend, error) {
	backend := Backend(strings.ToLower(strings.TrimSpace(name)))
	if backend != File && backend != systemBackend {
		return "", fmt.Errorf("%q is not a secret store on this system; use %s or %s", name, systemBackend, File)
	}
	return backend, nil
}

var (
	// ErrLocked is wrapped by failures that unlocking the keyring, or the right passphrase, would cure.
	ErrLocked = errors.New("the secret store is locked")
	// ErrUnavailable is wrapped by failures to reach or read the store.
	ErrUnavailable = errors.New("the secret store is unavailable")
)

// absentError says that the machine has no keyring at all, as opposed to one that is locked or stalled.
// Only this lets a first choice fall to the file store.
type absentError struct{ cause string }

func (e *absentError) Error() string {
	return fmt.Sprintf("%v: %s; log in to the session that runs the keyring and try again", ErrUnavailable, e.cause)
}

func (e *absentError) Unwrap() error { return ErrUnavailable }

// MissingError lists every secret and variable that an entry refers to and that is not set.
type MissingError struct{ Secrets, Variables []string }

func (e *MissingError) Error() string {
	var parts []string
	if len(e.Secrets) > 0 {
		parts = append(parts, notSet("secret", e.Secrets)+"; run toolctl secret set "+strings.Join(e.Secrets, " and toolctl secret set "))
	}
	if len(e.Variables) > 0 {
		parts = append(parts, notSet("variable", e.Variables)+"; export "+strings.Join(e.Variables, " and ")+" where toolctl is started")
	}
	return strings.Join(parts, "; ")
}

func notSet(noun string, names []string) string {
	if len(names) == 1 {
		return noun + " " + names[0] + " is not set"
	}
	return noun + "s " + strings.Join(names, ", ") + " are not set"
}

func isStoreFailure(err error) bool {
	return errors.Is(err, ErrLocked) || errors.Is(err, ErrUnavailable)
}
