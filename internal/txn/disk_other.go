//go:build !linux && !darwin

package txn

import (
	"errors"
	"os"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }

func renameExclusive(_, _ string) error { return errors.ErrUnsupported }

func startWriteback(*os.File) {}

func copyAttributes(*os.File, string) {}
