package secrets

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/99designs/keyring"
)

const (
	fileVersion = 1
	// stretchRounds makes up for the library's fixed 8,192 rounds.
	stretchRounds = 600_000
	valuesItem    = "values"
)

// fileStore keeps all secrets in one item of keyring's encrypted file store. So any number of secrets cost
// one decryption, a batch is written whole or not at all, and the item is its own check: nothing is
// written with a key that could not read it.
type fileStore struct {
	dir string
	// The last stretched passphrase, and the salt and passphrase that gave it.
	stretched, stretchedFrom string
}

// keyFile holds either a random key or the salt for a passphrase.
type keyFile struct {
	Version int    `json:"version"`
	Key     string `json:"key,omitempty"`
	Salt    string `json:"salt,omitempty"`
}

func (f *fileStore) keyPath() string    { return filepath.Join(f.dir, "key.json") }
func (f *fileStore) valuesPath() string { return filepath.Join(f.dir, valuesItem) }

func (f *fileStore) exists() bool {
	_, err := os.Stat(f.valuesPath())
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *fileStore) exchange(req request) (response, error) {
	values, err := f.read()
	if err != nil {
		return response{}, err
	}
	held := len(values)
	for _, name := range req.Remove {
		delete(values, name)
	}
	if len(req.Set) > 0 || len(values) != held {
		maps.Copy(values, req.Set)
		if err := f.write(values); err != nil {
			return response{}, fmt.Errorf("writing the secret store: %w", err)
		}
	}
	res := response{Values: map[string][]byte{}}
	for _, name := range req.Get {
		if value, found := values[name]; found {
			res.Values[name] = value
		}
	}
	if req.List {
		res.Names = slices.Collect(maps.Keys(values))
	}
	return res, nil
}

func (f *fileStore) read() (map[string][]byte, error) {
	values := map[string][]byte{}
	if !f.exists() {
		return values, nil
	}
	key, err := f.loadKey()
	if err != nil {
		if !f.exists() {
			return values, nil // another process has just removed the last secret
		}
		return nil, err
	}
	ring, err := f.open(f.dir, key)
	if err != nil {
		return nil, err
	}
	item, err := ring.Get(valuesItem)
	if err == nil {
		err = json.Unmarshal(item.Data, &values)
	}
	var pathErr *fs.PathError
	switch {
	case err == nil, errors.Is(err, keyring.ErrKeyNotFound):
		return values, nil
	case errors.As(err, &pathErr):
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case key.Salt != "":
		return nil, fmt.Errorf("%w: %s does not open %s; set it to the passphrase that the store was made with", ErrLocked, PassphraseVariable, f.valuesPath())
	}
	return nil, f.damaged("is damaged or belongs to another key")
}

func (f *fileStore) damaged(cause string) error {
	return fmt.Errorf("%w: %s %s; restore it and %s from a backup, or delete it and set the secrets again", ErrUnavailable, f.valuesPath(), cause, filepath.Base(f.keyPath()))
}

// write goes through a staging folder, because the library truncates a file in place.
func (f *fileStore) write(values map[string][]byte) error {
	if len(values) == 0 {
		return errors.Join(os.Remove(f.valuesPath()), os.Remove(f.keyPath()))
	}
	if !f.exists() {
		if err := f.createKey(); err != nil {
			return err
		}
	}
	key, err := f.loadKey()
	if err != nil {
		return err
	}
	staging := filepath.Join(f.dir, "staging")
	defer func() { _ = os.RemoveAll(staging) }()
	ring, err := f.open(staging, key)
	if err != nil {
		return err
	}
	data, err := json.Marshal(values)
	if err != nil {
		return err
	}
	if err := ring.Set(keyring.Item{Key: valuesItem, Data: data}); err != nil {
		return err
	}
	return publish(filepath.Join(staging, valuesItem), f.valuesPath())
}

func (f *fileStore) createKey() error {
	key := keyFile{Version: fileVersion, Key: rand.Text() + rand.Text()}
	if os.Getenv(PassphraseVariable) != "" {
		key = keyFile{Version: fileVersion, Salt: rand.Text()}
	}
	data, err := json.Marshal(key)
	if err != nil {
		return err
	}
	return writePrivate(f.keyPath(), append(data, '\n'))
}

func (f *fileStore) loadKey() (keyFile, error) {
	var key keyFile
	data, err := os.ReadFile(f.keyPath())
	if err != nil {
		return key, f.damaged(fmt.Sprintf("has no key (%v)", err))
	}
	err = json.Unmarshal(data, &key)
	if key.Version > fileVersion {
		return key, fmt.Errorf("%w: %s has version %d, and this toolctl reads up to %d; upgrade toolctl", ErrUnavailable, f.keyPath(), key.Version, fileVersion)
	}
	if err != nil || key.Key+key.Salt == "" {
		return key, f.damaged("has a damaged key")
	}
	return key, nil
}

func (f *fileStore) open(dir string, key keyFile) (keyring.Keyring, error) {
	password := key.Key
	if key.Salt != "" {
		var err error
		if password, err = f.stretch(key.Salt); err != nil {
			return nil, err
		}
	}
	return keyring.Open(keyring.Config{
		AllowedBackends:  []keyring.BackendType{keyring.FileBackend},
		FileDir:          dir,
		FilePasswordFunc: keyring.FixedStringPrompt(password),
	})
}

func (f *fileStore) stretch(salt string) (string, error) {
	passphrase := os.Getenv(PassphraseVariable)
	if passphrase == "" {
		return "", fmt.Errorf("%w: %s needs its passphrase; set %s where toolctl is started", ErrLocked, f.valuesPath(), PassphraseVariable)
	}
	if f.stretchedFrom != salt+passphrase {
		key, err := pbkdf2.Key(sha256.New, passphrase, []byte(salt), stretchRounds, sha256.Size)
		if err != nil {
			return "", err
		}
		f.stretched, f.stretchedFrom = hex.EncodeToString(key), salt+passphrase
	}
	return f.stretched, nil
}

// describe tells the user where the secrets are and what protects them.
func (f *fileStore) describe() string {
	key, err := f.loadKey()
	if key.Salt != "" || err != nil && os.Getenv(PassphraseVariable) != "" {
		return fmt.Sprintf("secrets are kept in the encrypted file %s, with a key from %s", f.valuesPath(), PassphraseVariable)
	}
	return fmt.Sprintf("secrets are kept in the encrypted file %s, with a random key in %s beside it", f.valuesPath(), filepath.Base(f.keyPath()))
}
