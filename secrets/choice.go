package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// firstChoice is the store that a home without a record would try, and whether the user named it.
func (s *Store) firstChoice() (rec *record, explicit bool, err error) {
	if name := os.Getenv(StoreVariable); name != "" {
		backend, err := ParseBackend(name)
		if err != nil {
			return nil, true, fmt.Errorf("%s: %w", StoreVariable, err)
		}
		return s.newRecord(backend), true, nil
	}
	if s.file.exists() {
		return s.newRecord(File), false, nil
	}
	return s.newRecord(systemBackend), false, nil
}

// choose picks the store and records it. A keyring that is there but locked or stalled is an error:
// falling to the file would leave the user with the weaker store for good.
func (s *Store) choose(ctx context.Context) (*record, error) {
	rec, explicit, err := s.firstChoice()
	if err != nil {
		return nil, err
	}
	_, err = s.exchange(ctx, rec, request{})
	var reason string
	var absent *absentError
	switch {
	case err == nil:
	case explicit || rec.Backend == File || ctx.Err() != nil:
		return nil, err
	case errors.As(err, &absent):
		rec, reason = s.newRecord(File), "no OS keyring was found ("+absent.cause+"), so "
	default:
		return nil, fmt.Errorf("%w; to use an encrypted file instead, set %s=%s", err, StoreVariable, File)
	}
	if err := s.saveRecord(rec); err != nil {
		return nil, err
	}
	if rec.Backend == File {
		s.notify(reason + s.file.describe())
	}
	return rec, nil
}

// findStore reports whether a store is recorded. If the record was lost while a store still holds
// this home's secrets, it makes the record again.
func (s *Store) findStore(ctx context.Context) (bool, error) {
	if rec, err := s.loadRecord(); rec != nil || err != nil {
		return rec != nil, err
	}
	rec, _, err := s.firstChoice()
	if err != nil {
		return false, err
	}
	var res response
	err = s.inTurn(ctx, func() (err error) {
		res, err = s.exchange(ctx, rec, request{List: true})
		return err
	})
	if err != nil && rec.Backend == File {
		return false, err
	}
	// A keyring that was never chosen and cannot be read is not this home's failure.
	if len(res.Names) == 0 {
		return false, ctx.Err()
	}
	err = s.change(ctx, func(current *record) error {
		if current != nil {
			return nil
		}
		return s.saveRecord(rec)
	})
	return err == nil, err
}

// Migrate copies every secret to another store, reads it back, switches the record, and only then
// deletes from the old store. It returns the names moved, even when that last step fails.
func (s *Store) Migrate(ctx context.Context, to Backend) (moved []string, err error) {
	if to, err = ParseBackend(string(to)); err != nil {
		return nil, err
	}
	if _, err := s.findStore(ctx); err != nil {
		return nil, err
	}
	err = s.change(ctx, func(from *record) error {
		if from != nil && from.Backend == to {
			return nil
		}
		target := s.newRecord(to)
		var values map[string][]byte
		if from != nil {
			target.Namespace = from.Namespace
			if values, err = s.readAll(ctx, from); err != nil {
				return err
			}
		}
		if err := s.copyTo(ctx, target, values); err != nil {
			return err
		}
		if err := s.saveRecord(target); err != nil {
			return err
		}
		if to == File {
			s.notify(s.file.describe())
		}
		s.Forget()
		if moved = slices.Sorted(maps.Keys(values)); len(moved) == 0 {
			return nil
		}
		if _, err := s.exchange(ctx, from, request{Remove: moved}); err != nil {
			return fmt.Errorf("the secrets are now in the %s store, but copies remain in the %s store: %w", to, from.Backend, err)
		}
		return nil
	})
	return moved, err
}

func (s *Store) readAll(ctx context.Context, rec *record) (map[string][]byte, error) {
	res, err := s.exchange(ctx, rec, request{List: true})
	if err != nil {
		return nil, err
	}
	if res, err = s.exchange(ctx, rec, request{Get: res.Names}); err != nil {
		return nil, err
	}
	s.remember(res.Values)
	return res.Values, nil
}

func (s *Store) copyTo(ctx context.Context, target *record, values map[string][]byte) error {
	if _, err := s.exchange(ctx, target, request{Set: values}); err != nil {
		return err
	}
	res, err := s.exchange(ctx, target, request{Get: slices.Collect(maps.Keys(values))})
	if err != nil {
		return err
	}
	if !maps.EqualFunc(values, res.Values, bytes.Equal) {
		return fmt.Errorf("%w: the %s store did not give back what was written to it; the old store stays in use", ErrUnavailable, target.Backend)
	}
	return nil
}
