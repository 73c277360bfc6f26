package runtimetest

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// message is a line that toolctl sent to a client or to a server.
type message struct {
	t    *testing.T
	text string
	// respond sends a line back the way that the message came.
	respond func(line string)
}

// get returns the value at a gjson path: a string's text, and any other value's bytes.
func (m message) get(path string) string {
	value := gjson.Get(m.text, path)
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func (m message) id() string { return gjson.Get(m.text, "id").Raw }

func (m message) answer(result string) { m.respond(response(m.id(), result)) }

func (m message) want(path, value string) message {
	m.t.Helper()
	if got := m.get(path); got != value {
		m.t.Fatalf("%s is %.300q, want %.300q, in %.1000s", path, got, value, m.text)
	}
	return m
}

// holds checks that there is a value at the path, with each of the parts in it.
func (m message) holds(path string, parts ...string) message {
	m.t.Helper()
	if !gjson.Get(m.text, path).Exists() || !containsAll(m.get(path), parts) {
		m.t.Fatalf("want %s with %q in %.1000s", path, parts, m.text)
	}
	return m
}

func (m message) fails(parts ...string) {
	m.t.Helper()
	m.holds("error.message", parts...)
}

func (m message) succeeds() message {
	m.t.Helper()
	return m.holds("result").want("result.isError", "")
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func request(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{%s}}`, id, method, params)
}

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{%s}}`, method, params)
}

func response(id, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func cancellation(id string) string {
	return notification("notifications/cancelled", `"requestId":`+id)
}

func batch(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

// mailbox keeps messages until the test takes them, in any order.
type mailbox struct {
	t *testing.T
	// mu guards the messages, and whatever else a condition of await reads.
	mu       sync.Mutex
	messages []message
	changed  chan struct{}
}

func newMailbox(t *testing.T) *mailbox {
	return &mailbox{t: t, changed: make(chan struct{})}
}

// update makes a change under the lock, and has await look again.
func (b *mailbox) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *mailbox) add(m message) {
	b.update(func() { b.messages = append(b.messages, m) })
}

// await waits for a condition, which runs under the lock.
func (b *mailbox) await(what string, holds func() bool) {
	b.t.Helper()
	limit := time.After(patience)
	for {
		b.mu.Lock()
		done, changed := holds(), b.changed
		b.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-limit:
			b.t.Fatalf("waited in vain for %s; not taken so far:\n%.4000s", what, strings.Join(b.texts(), "\n"))
		}
	}
}

// take waits for the first message that matches, and removes it.
func (b *mailbox) take(what string, matches func(message) bool) message {
	b.t.Helper()
	var found message
	b.await(what, func() bool {
		index := slices.IndexFunc(b.messages, matches)
		if index < 0 {
			return false
		}
		found = b.messages[index]
		b.messages = slices.Delete(b.messages, index, index+1)
		return true
	})
	return found
}

// next takes a message that holds all the parts.
func (b *mailbox) next(parts ...string) message {
	b.t.Helper()
	what := fmt.Sprintf("a message with %.200q", parts)
	return b.take(what, func(m message) bool { return containsAll(m.text, parts) })
}

// gets takes a request or a notification.
func (b *mailbox) gets(method string) message {
	b.t.Helper()
	return b.take(method, func(m message) bool { return m.get("method") == method })
}

// reply takes the response to a request, whose id is given as JSON.
func (b *mailbox) reply(id string) message {
	b.t.Helper()
	return b.take("the reply to "+id, func(m message) bool { return m.id() == id && m.get("method") == "" })
}

// lacks checks the messages that have come and were not taken. Await something that is sent later first.
func (b *mailbox) lacks(part string) {
	b.t.Helper()
	for _, text := range b.texts() {
		if strings.Contains(text, part) {
			b.t.Fatalf("did not expect %.1000s", text)
		}
	}
}

func (b *mailbox) texts() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var texts []string
	for _, m := range b.messages {
		texts = append(texts, m.text)
	}
	return texts
}

// eachLine reads lines of any length until the source ends. The last needs no line break.
func eachLine(source io.Reader, use func(line string)) {
	reader := bufio.NewReader(source)
	for {
		line, err := reader.ReadString('\n')
		if line != "" {
			use(strings.TrimSuffix(line, "\n"))
		}
		if err != nil {
			return
		}
	}
}
