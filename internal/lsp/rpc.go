package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const (
	// maxQueuedBytes bounds what waits for a server that does not read.
	maxQueuedBytes = plugins.MaxMessageSize
	keptLogLines   = 20
)

// The protocol's codes for a request that is worth sending again.
const (
	codeRequestCancelled = -32800
	codeContentModified  = -32801
	codeServerCancelled  = -32802
)

// refusal is a server's error response.
type refusal struct {
	code    int64
	message string
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) isTransient() bool {
	return r.code == codeRequestCancelled || r.code == codeContentModified || r.code == codeServerCancelled
}

// link is a JSON-RPC connection. Messages leave in the order given, and sending never blocks.
type link struct {
	// handle gets the server's requests and notifications in order, and reports whether it knows the method.
	handle func(method string, params gjson.Result) (result any, isKnown bool)
	log    func(line string)
	conn   plugins.Conn
	wake   chan struct{}
	ended  chan struct{}

	mu      sync.Mutex
	lastID  int64
	pending map[int64]chan gjson.Result
	queue   [][]byte
	queued  int
	stderr  []string
	fault   *plugins.Fault
}

func newLink(handle func(string, gjson.Result) (any, bool), log func(string)) *link {
	return &link{handle: handle, log: log, wake: make(chan struct{}, 1), ended: make(chan struct{}), pending: map[int64]chan gjson.Result{}}
}

func (l *link) open(ctx context.Context, driver plugins.Driver, target plugins.Target) (err error) {
	if l.conn, err = driver.Open(ctx, target, l.receive); err != nil {
		return plugins.AsFault(err, plugins.CauseDriver)
	}
	go l.write()
	return nil
}

func (l *link) write() {
	for {
		select {
		case <-l.ended:
			_ = l.conn.Close()
			return
		case <-l.wake:
		}
		l.mu.Lock()
		batch := l.queue
		l.queue, l.queued = nil, 0
		l.mu.Unlock()
		for _, message := range batch {
			// A failed send is followed by the Closed event, which has the reason.
			_ = l.conn.Send(context.Background(), message)
		}
	}
}

func (l *link) send(message []byte) {
	l.mu.Lock()
	l.queued += len(message)
	isFull := l.queued > maxQueuedBytes
	if !isFull {
		l.queue = append(l.queue, message)
	}
	l.mu.Unlock()
	if isFull {
		l.end(&plugins.Fault{Cause: plugins.CauseUndelivered, Detail: "stopped reading its input"})
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) end(fault *plugins.Fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault == nil {
		l.fault = fault
		close(l.ended)
	}
}

func (l *link) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

func (l *link) receive(event plugins.Event) {
	switch event.Kind {
	case plugins.Message:
		l.dispatch(gjson.ParseBytes(event.Data))
	case plugins.Stderr, plugins.Noise:
		line := string(bytes.TrimSpace(event.Data))
		l.mu.Lock()
		l.stderr = append(l.stderr[max(0, len(l.stderr)-keptLogLines+1):], line)
		l.mu.Unlock()
		l.log(line)
	case plugins.Failed, plugins.Closed:
		if event.Fault == nil {
			event.Fault = &plugins.Fault{Cause: plugins.CauseExited, Detail: "was stopped"}
		}
		l.end(event.Fault)
	}
}

func (l *link) dispatch(message gjson.Result) {
	// Read leniently, half a message could pass for an empty list.
	if !gjson.Valid(message.Raw) {
		l.end(&plugins.Fault{Cause: CauseProtocol, Detail: "sent a message that is not JSON", Fix: "check that it writes its log to stderr"})
		return
	}
	id, method := message.Get("id"), message.Get("method")
	if !method.Exists() {
		l.mu.Lock()
		waiting := l.pending[id.Int()]
		delete(l.pending, id.Int())
		l.mu.Unlock()
		if waiting != nil {
			waiting <- message
		}
		return
	}
	result, isKnown := l.handle(method.Str, message.Get("params"))
	switch {
	case !id.Exists():
	case isKnown:
		l.send(rpc.Response([]byte(id.Raw), encode(result)))
	default:
		l.send(rpc.ErrorResponse([]byte(id.Raw), rpc.CodeMethodNotFound, "toolctl does not handle "+method.Str))
	}
}

// encode gives null for what JSON cannot hold, such as a setting of nan.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		return []byte("null")
	}
	return data
}

func request(id []byte, method string, params any) []byte {
	if params == nil {
		return rpc.Request(id, method, nil)
	}
	return rpc.Request(id, method, encode(params))
}

func (l *link) notify(method string, params any) { l.send(request(nil, method, params)) }

// call fails with a *refusal, a *plugins.Fault or the context's error.
func (l *link) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	return l.begin(method, params)(ctx)
}

// begin sends a request and returns the function that waits for its result, which must be called.
func (l *link) begin(method string, params any) func(context.Context) (gjson.Result, error) {
	answered := make(chan gjson.Result, 1)
	l.mu.Lock()
	l.lastID++
	id := l.lastID
	l.pending[id] = answered
	l.mu.Unlock()
	l.send(request(strconv.AppendInt(nil, id, 10), method, params))
	return func(ctx context.Context) (gjson.Result, error) {
		select {
		case response := <-answered:
			if failure := response.Get("error"); failure.Type != gjson.Null {
				return gjson.Result{}, &refusal{failure.Get("code").Int(), fmt.Sprintf("refused %s: %.500s", method, failure.Get("message").Str)}
			}
			return response.Get("result"), nil
		case <-l.ended:
			return gjson.Result{}, l.fault
		case <-ctx.Done():
			l.mu.Lock()
			delete(l.pending, id)
			l.mu.Unlock()
			l.notify("$/cancelRequest", object{"id": id})
			return gjson.Result{}, ctx.Err()
		}
	}
}

func (l *link) lastLines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.stderr)
}

// isInternal tells a server's own trouble from a request that makes no sense at that place.
func (r *refusal) isInternal() bool {
	return r.code == rpc.CodeInternalError || r.code == rpc.CodeMethodNotFound
}
