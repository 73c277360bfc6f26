package secrets

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/99designs/keyring"

	"toolctl/internal/problem"
)

const (
	// maxItemSize is Credential Manager's limit. In base64 it also fits a command of macOS's security program.
	maxItemSize = 2560
	// partSeparator cannot be in a secret's name.
	partSeparator = "#"

	// The first byte of a secret's own item tells its format.
	wholeFormat = '1' // the value follows
	partsFormat = '2' // "GENERATION COUNT" follows
)

// chunked stores values of any size, under names that differ by case, in a keyring that allows neither.
// Each write of a large value puts its parts under new names and then switches the secret's own item to
// them, so an interrupted write leaves the old value whole.
type chunked struct{ items itemStore }

// itemKey marks capitals, since Credential Manager ignores letter case.
func itemKey(name string) string {
	var key strings.Builder
	for _, c := range []byte(name) {
		if isUpper(c) {
			key.WriteByte('^')
		}
		key.WriteByte(c)
	}
	return key.String()
}

func partPrefix(key, generation string) string {
	return key + partSeparator + generation + partSeparator
}

func (c chunked) Get(name string) (keyring.Item, error) {
	key := itemKey(name)
	var last []byte
	for {
		head, err := c.items.Get(key)
		if err != nil {
			return keyring.Item{}, err
		}
		if len(head.Data) > 0 && head.Data[0] == wholeFormat {
			return keyring.Item{Key: name, Data: head.Data[1:]}, nil
		}
		var generation string
		var count int
		if _, err := fmt.Sscanf(string(head.Data), string(partsFormat)+"%s %d", &generation, &count); err != nil {
			return keyring.Item{}, problem.WithFix(
				fmt.Errorf("secret %s is in a format that this toolctl does not read", name),
				"upgrade toolctl, or run %s %s", problem.SetSecret, name)
		}
		if slices.Equal(head.Data, last) {
			return keyring.Item{}, problem.WithFix(fmt.Errorf("a part of secret %s is gone", name),
				"run %s %s", problem.SetSecret, name)
		}
		// A part is also gone when another process has just replaced the value.
		if value, err := c.join(partPrefix(key, generation), count); !errors.Is(err, keyring.ErrKeyNotFound) {
			return keyring.Item{Key: name, Data: value}, err
		}
		last = head.Data
	}
}

func (c chunked) join(prefix string, count int) ([]byte, error) {
	var value []byte
	for i := range count {
		part, err := c.items.Get(prefix + strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		value = append(value, part.Data...)
	}
	return value, nil
}

func (c chunked) Set(item keyring.Item) error {
	key, generation := itemKey(item.Key), rand.Text()[:10]
	head := append([]byte{wholeFormat}, item.Data...)
	if len(head) > maxItemSize {
		count := 0
		for part := range slices.Chunk(item.Data, maxItemSize) {
			if err := c.items.Set(keyring.Item{Key: partPrefix(key, generation) + strconv.Itoa(count), Data: part}); err != nil {
				return err
			}
			count++
		}
		head = fmt.Appendf([]byte{partsFormat}, "%s %d", generation, count)
	}
	if err := c.items.Set(keyring.Item{Key: key, Data: head}); err != nil {
		return err
	}
	return c.sweep(key, generation)
}

func (c chunked) Remove(name string) error {
	key := itemKey(name)
	if err := c.items.Remove(key); err != nil && !errors.Is(err, keyring.ErrKeyNotFound) {
		return err
	}
	return c.sweep(key, "")
}

// sweep deletes the parts of every other generation, those of interrupted writes included.
func (c chunked) sweep(key, generation string) error {
	keys, err := c.items.Keys()
	if err != nil {
		return err
	}
	for _, part := range keys {
		if strings.HasPrefix(part, key+partSeparator) && !strings.HasPrefix(part, partPrefix(key, generation)) {
			if err := c.items.Remove(part); err != nil && !errors.Is(err, keyring.ErrKeyNotFound) {
				return err
			}
		}
	}
	return nil
}

func (c chunked) Keys() ([]string, error) {
	keys, err := c.items.Keys()
	var names []string
	for _, key := range keys {
		if !strings.Contains(key, partSeparator) {
			names = append(names, strings.ReplaceAll(key, "^", ""))
		}
	}
	return names, err
}
