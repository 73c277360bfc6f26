package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"toolctl/internal/wire"
	"toolctl/plugins"
)

const (
	// firstRawID is far above the ids that the SDK uses for the handshake.
	firstRawID = 1_000_000
	// maxRounds bounds how often a stateless server may ask for the same request again.
	maxRounds = 16
	// farewell is how long the cancellation of a request may take to leave.
	farewell = time.Second
)

// Raw is a Session whose requests and results stay JSON text, since the SDK's types round big numbers
// and drop unknown fields. It makes one request at a time.
type Raw struct {
	*Session
	tap    *tap
	lastID int
	// meta is what each request carries in the stateless protocol era, and is nil in the other.
	meta []byte
}

// ConnectRaw is Connect for a Raw session.
func ConnectRaw(ctx context.Context, driver plugins.Driver, target plugins.Target, options Options) (*Raw, error) {
	tapped := &tappedDriver{inner: driver}
	session, err := Connect(ctx, tapped, target, options)
	if err != nil {
		return nil, err
	}
	r := &Raw{Session: session, tap: tapped.latest, lastID: firstRawID}
	if version := session.Client.InitializeResult().ProtocolVersion; version > legacyVersion {
		r.meta = fmt.Appendf(nil, `{"%[1]sprotocolVersion":%[2]s,"%[1]sclientInfo":{"name":"toolctl","version":%[3]s},"%[1]sclientCapabilities":{}}`,
			"io.modelcontextprotocol/", wire.Quote(version), wire.Quote(cmp.Or(options.Version, "dev")))
	}
	return r, nil
}

// Request sends params, an object on one line, and returns the result. Its error is a *plugins.Fault, or ctx's.
func (r *Raw) Request(ctx context.Context, method string, params []byte) (json.RawMessage, error) {
	params = wire.With(params, "_meta", r.meta)
	for range maxRounds {
		result, err := r.exchange(ctx, method, params)
		if err != nil || r.meta == nil || gjson.GetBytes(result, "resultType").Str != "input_required" {
			return result, err
		}
		state := gjson.GetBytes(result, "requestState")
		if !state.Exists() || len(gjson.GetBytes(result, "inputRequests").Map()) > 0 {
			return nil, &plugins.Fault{Cause: CauseRejected, Detail: "it asks for input that only an agent can give", Fix: "make this request from an agent"}
		}
		params = wire.With(params, "requestState", []byte(state.Raw))
	}
	return nil, &plugins.Fault{Cause: CauseProtocol, Detail: fmt.Sprintf("it asked for the same request %d times", maxRounds)}
}

// List returns the items under key on every page of a list.
func (r *Raw) List(ctx context.Context, method, key string) ([]json.RawMessage, error) {
	var failure error
	found, err := collect(r.Session, func(cursor string) (items []*json.RawMessage, next string, err error) {
		params := []byte("{}")
		if cursor != "" {
			params = wire.With(params, "cursor", wire.Quote(cursor))
		}
		var page []byte
		if page, failure = r.Request(ctx, method, params); failure != nil {
			return nil, "", failure
		}
		if json.Unmarshal([]byte(gjson.GetBytes(page, key).Raw), &items) != nil {
			return nil, "", fmt.Errorf("the result has no list of %s", key)
		}
		return items, gjson.GetBytes(page, "nextCursor").String(), nil
	})
	items := make([]json.RawMessage, len(found))
	for i, item := range found {
		items[i] = *item
	}
	return items, cmp.Or(failure, err)
}

// Rejection is a server's JSON-RPC error. It unwraps to a Fault with CauseRejected.
type Rejection struct {
	Code    int64
	Message string
}

func (r *Rejection) Error() string { return fmt.Sprintf("error %d: %s", r.Code, r.Message) }

func (r *Rejection) Unwrap() error { return &plugins.Fault{Cause: CauseRejected, Detail: r.Error()} }

func (r *Raw) exchange(ctx context.Context, method string, params []byte) (json.RawMessage, error) {
	r.lastID++
	id := []byte(strconv.Itoa(r.lastID))
	answers := r.tap.expect(id)
	var answer plugins.Event
	if err := r.tap.conn.Send(ctx, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params)); err != nil {
		answer.Fault = plugins.AsFault(err, plugins.CauseUndelivered)
	} else {
		select {
		case answer = <-answers:
		case <-ctx.Done():
			// Closing the connection alone would leave a remote server at work.
			leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
			defer cancel()
			_ = r.tap.conn.Send(leaving, wire.Cancellation(id, "toolctl stopped waiting"))
		}
	}
	if answer.Kind == plugins.Message {
		return resultOf(answer.Data)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, r.tap.cause(answer.Fault)
}

func resultOf(response []byte) (json.RawMessage, error) {
	var parsed struct {
		Result json.RawMessage
		Error  *Rejection
	}
	err := json.Unmarshal(response, &parsed)
	if err == nil && parsed.Error != nil {
		return nil, parsed.Error
	}
	if err == nil && !bytes.HasPrefix(parsed.Result, []byte("{")) {
		err = errors.New("it has no result object")
	}
	if err != nil {
		return nil, &plugins.Fault{Cause: CauseProtocol, Detail: "its answer is not valid MCP: " + err.Error()}
	}
	return parsed.Result, nil
}

// tappedDriver remembers its latest connection, which is the one whose handshake succeeded.
type tappedDriver struct {
	inner  plugins.Driver
	latest *tap
}

func (d *tappedDriver) Open(ctx context.Context, target plugins.Target, sink plugins.Sink) (plugins.Conn, error) {
	t := &tap{sink: sink, ended: make(chan struct{})}
	conn, err := d.inner.Open(ctx, target, t.receive)
	t.conn, d.latest = conn, t
	return conn, err
}

// tap takes the answer to a raw request off a connection, and leaves all else to the session.
type tap struct {
	conn plugins.Conn
	sink plugins.Sink
	// ended is closed by the Closed event, after which fatal is final.
	ended chan struct{}
	fatal *plugins.Fault

	mu      sync.Mutex
	awaited string
	answers chan plugins.Event
}

// expect returns the channel that gets the request's answer, its failure, or the end of the connection.
func (t *tap) expect(id []byte) <-chan plugins.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaited, t.answers = wire.Key(id), make(chan plugins.Event, 1)
	select {
	case <-t.ended:
		t.answers <- plugins.Event{Kind: plugins.Closed}
	default:
	}
	return t.answers
}

func (t *tap) receive(event plugins.Event) {
	var id []byte
	switch event.Kind {
	case plugins.Message:
		if fields, _ := wire.Fields(event.Data, "id", "method"); fields[1] == nil {
			id = fields[0]
		}
	case plugins.Failed:
		id = event.Data
	case plugins.Closed:
		t.fatal = event.Fault
		close(t.ended)
	}
	// An answer that was too large to read has no id to tell it by, and only one request is open.
	endsAny := event.Kind == plugins.Closed || len(id) == 0 && event.Fault != nil && event.Fault.Cause == plugins.CauseTooLarge
	t.mu.Lock()
	isAnswer := endsAny || len(id) > 0 && wire.Key(id) == t.awaited
	if isAnswer {
		select {
		case t.answers <- plugins.Event{Kind: event.Kind, Data: bytes.Clone(event.Data), Fault: event.Fault}:
		default:
		}
	}
	t.mu.Unlock()
	if endsAny || !isAnswer {
		t.sink(event)
	}
}

// cause prefers the end of the connection to a failed write, which only follows from it.
func (t *tap) cause(fault *plugins.Fault) *plugins.Fault {
	if fault != nil && fault.Cause != plugins.CauseUndelivered {
		return fault
	}
	select {
	case <-t.ended:
		fault = cmp.Or(t.fatal, fault)
	case <-time.After(exitGrace):
	}
	return cmp.Or(fault, &plugins.Fault{Cause: plugins.CauseUndelivered, Detail: "the connection closed"})
}
