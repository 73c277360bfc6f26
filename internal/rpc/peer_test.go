package rpc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowPeer has another end that takes each message only when the test does.
func slowPeer() (peer *Peer, sent chan string) {
	sent = make(chan string)
	send := func(message []byte) error {
		sent <- string(message)
		return nil
	}
	return NewPeer(PeerOptions{Send: send, Cancellation: Cancellation}), sent
}

func mustSend(t *testing.T, peer *Peer, id string, deadline Deadline) channelWaiter {
	t.Helper()
	waiter := make(channelWaiter, 1)
	if err := errors.Join(peer.Expect([]byte(id), waiter, deadline),
		peer.Post(Request([]byte(id), "work", nil), []byte(id))); err != nil {
		t.Fatal(err)
	}
	return waiter
}

func TestARequestThatEndsBeforeItLeavesIsNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, sent := slowPeer()
		for _, id := range []string{"1", "2", "3"} {
			mustSend(t, peer, id, Deadline{})
		}
		synctest.Wait()
		if peer.Cancel([]byte("2.0"), "no") || !peer.Cancel([]byte("1"), "no") {
			t.Error("only the request that had left should be cancelled at the other end")
		}
		for _, want := range []string{`"id":1`, `"id":3`, `"requestId":1`} {
			if got := <-sent; !strings.Contains(got, want) {
				t.Errorf("sent %s, want %s", got, want)
			}
		}
	})
}

func TestAClockGoesOnWhereItWasPaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, sent := slowPeer()
		late, start := errors.New("late"), time.Now()
		waiter := mustSend(t, peer, "1", Deadline{Limit: time.Minute, Err: late})
		<-sent
		time.Sleep(40 * time.Second)
		peer.Pause([]byte(`"question"`))
		time.Sleep(time.Hour)
		peer.Resume([]byte(`"question"`))
		if got := <-waiter; !errors.Is(got.err, late) || time.Since(start) != time.Hour+time.Minute {
			t.Errorf("got %v after %v", got.err, time.Since(start))
		}
		if got := <-sent; !strings.Contains(got, "notifications/cancelled") {
			t.Errorf("sent %s", got)
		}
	})
}

func TestCloseFailsOpenAndLaterCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, sent := slowPeer()
		gone := errors.New("gone")
		wait := peer.Begin("work", nil)
		<-sent
		peer.Close(gone)
		_, openErr := wait(context.Background())
		_, laterErr := peer.Call(context.Background(), "work", nil)
		if !errors.Is(openErr, gone) || !errors.Is(laterErr, gone) {
			t.Errorf("got %v and %v", openErr, laterErr)
		}
	})
}

func TestTheIDOfALineThatIsTooLongIsFoundAtItsEnd(t *testing.T) {
	payload := strings.Repeat(`\",\"id\":9}`, 100_000)
	lines := NewLineReader(strings.NewReader(`{"result":{"text":"`+payload+`","id":8},"jsonrpc":"2.0","id":7}`+"\r\nnext\n"), 1<<16)
	if _, err := lines.Next(); !errors.Is(err, ErrTooLong) {
		t.Fatal(err)
	}
	if id := PeekEnd(lines.SkipRest()).ID; string(id) != "7" {
		t.Errorf("the id is %s", id)
	}
	if line, err := lines.Next(); string(line) != "next" {
		t.Errorf("then came %.80q, %v", line, err)
	}
}
