package supervisor

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowToStop is a process whose tree takes a second to go.
type slowToStop struct{ running *atomic.Int32 }

func (p slowToStop) Stop(error) {
	time.Sleep(time.Second)
	p.running.Add(-1)
}

// specOf fails the test if two processes of the server ever run at once.
func specOf(t *testing.T, key string, running *atomic.Int32) Spec {
	return Spec{Name: "notes", Key: key, Idle: time.Minute, Start: func(_ context.Context, c *Copy) (Process, error) {
		if running.Add(1) > 1 {
			t.Error("a copy started before the ended one was gone")
		}
		c.Answered()
		c.Used()
		return slowToStop{running}, nil
	}}
}

func mustAcquire(t *testing.T, s *Supervisor, spec Spec) *Copy {
	t.Helper()
	c, err := s.Acquire(spec)
	if err == nil {
		_, err = c.Wait(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOneKeyHasOneCopyAndItsSuccessorWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, running := New(nil), new(atomic.Int32)
		first := mustAcquire(t, s, specOf(t, "old", running))
		if again := mustAcquire(t, s, specOf(t, "old", running)); again != first {
			t.Error("the same key got a second copy")
		}
		first.End(errors.New("redefined"))
		mustAcquire(t, s, specOf(t, "new", running))
		s.Close()
		if running.Load() != 0 {
			t.Error("Close returned before the process was gone")
		}
	})
}

func TestTheWaitAfterFailuresDoublesToItsCapAndEndsWithAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, running := New(nil), new(atomic.Int32)
		defer s.Close()
		spec, crash := specOf(t, "key", running), errors.New("crashed")
		for _, seconds := range []time.Duration{0, 1, 2, 4, 8, 16, 32, 60, 60} {
			mustAcquire(t, s, spec).Fail(crash)
			if wait := s.RetryIn("notes"); wait != seconds*time.Second {
				t.Fatalf("it has to wait %v, want %d s", wait, seconds)
			}
			if seconds == 0 {
				continue
			}
			if _, err := s.Acquire(spec); !errors.Is(err, crash) {
				t.Fatalf("during the wait: %v", err)
			}
			time.Sleep(seconds * time.Second)
		}
		c := mustAcquire(t, s, spec)
		c.Served()
		c.Fail(crash)
		if wait := s.RetryIn("notes"); wait != 0 {
			t.Errorf("after an answer it has to wait %v", wait)
		}
	})
}

func TestACopyEndsOnlyAfterItsWholeIdleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(nil)
		defer s.Close()
		c := mustAcquire(t, s, specOf(t, "key", new(atomic.Int32)))
		release := c.Hold()
		time.Sleep(time.Hour)
		release()
		time.Sleep(59 * time.Second)
		if c.Err() != nil {
			t.Fatalf("it ended early: %v", c.Err())
		}
		time.Sleep(2 * time.Second)
		if c.Err() == nil || c.HasFailed() {
			t.Errorf("after its idle time: %v, failed: %t", c.Err(), c.HasFailed())
		}
	})
}
