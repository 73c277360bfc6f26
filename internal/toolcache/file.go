// Package toolcache owns what toolctl remembers about servers between runs: what each one listed,
// which tools the user has accepted, and how its last check ended.
package toolcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"toolctl/internal/statefile"
)

// version is that of every format in this package. Version 2 knows a project by its name in package places,
// where version 1 had its absolute path.
const version = 2

// ErrDamaged means that a file is not what this package writes. Writing replaces such a file.
var ErrDamaged = errors.New("the file is damaged")

type versioned[T any] struct {
	Version int `json:"version"`
	Data    *T  `json:"data"`
}

// load returns nil, and no error, if there is no file.
func load[T any](path string) (*T, error) {
	data, err := statefile.Read(path, version)
	if data == nil {
		return nil, err
	}
	var file versioned[T]
	if json.Unmarshal(data, &file) != nil || file.Data == nil {
		return nil, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return file.Data, nil
}

// save replaces the file in one step. It does not wait for the disk: a check can make the content again.
func save[T any](path string, value *T) error {
	data, err := encode(versioned[T]{version, value})
	if err != nil {
		return err
	}
	if old, err := statefile.Read(path, version); err != nil || bytes.Equal(old, data) {
		return err
	}
	return statefile.Replace(path, data)
}

// encode leaves the spelling of raw strings alone.
func encode(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return data.Bytes(), err
}

func digest(parts ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(parts) // callers pass only what JSON can hold
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
