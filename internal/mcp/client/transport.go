package client

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

const methodDiscover = "server/discover"

// transport lends a link to one session of the SDK. Closing it leaves the link open for another attempt.
type transport struct {
	link *link
	// patience is how long server/discover may go unanswered.
	patience  time.Duration
	detached  chan struct{}
	closeOnce sync.Once

	mu sync.Mutex
	// probe is the id of the server/discover request that awaits its answer.
	probe     jsonrpc.ID
	abandoned bool
	// opening is the id of the latest initialize or server/discover.
	opening jsonrpc.ID
}

func newTransport(l *link, patience time.Duration) *transport {
	return &transport{link: l, patience: patience, detached: make(chan struct{})}
}

func (t *transport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *transport) SessionID() string { return "" }

func (t *transport) Close() error {
	t.closeOnce.Do(func() { close(t.detached) })
	return nil
}

func (t *transport) Read(ctx context.Context) (jsonrpc.Message, error) {
	var message jsonrpc.Message
	select {
	case message = <-t.link.incoming:
	case <-t.link.peer.Done():
		select {
		case message = <-t.link.incoming: // a server may answer and then exit
		default:
			return nil, io.EOF
		}
	case <-t.detached:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		t.mu.Lock()
		if response.ID == t.probe {
			t.probe = jsonrpc.ID{}
		}
		if response.ID == t.opening {
			t.link.mu.Lock()
			t.link.greeting = response.Result
			t.link.mu.Unlock()
		}
		t.mu.Unlock()
	}
	return message, nil
}

func (t *transport) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	request, _ := message.(*jsonrpc.Request)
	if request != nil && (request.Method == methodDiscover || request.Method == "initialize") {
		t.mu.Lock()
		t.opening = request.ID
		t.mu.Unlock()
	}
	if request != nil && request.Method == methodDiscover {
		t.mu.Lock()
		t.probe = request.ID
		t.mu.Unlock()
		time.AfterFunc(t.patience, func() { t.abandon(request.ID) })
	}
	err = t.link.conn.Send(ctx, data)
	if request == nil {
		t.link.questions.Add(-1)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	// An error from Write would end the session before the driver has said why.
	if request != nil && request.IsCall() {
		t.link.fail(rpc.Peek(data).ID, plugins.AsFault(err, plugins.CauseUndelivered))
	}
	return nil
}

// abandon refuses an unanswered probe on the server's behalf, so that the SDK goes on to initialize.
// Cancelling the call instead would send a notification that the server may not survive before its handshake.
func (t *transport) abandon(id jsonrpc.ID) {
	t.mu.Lock()
	unanswered := t.probe == id
	t.abandoned = t.abandoned || unanswered
	t.mu.Unlock()
	select {
	case <-t.detached:
	default:
		if unanswered {
			t.link.push(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no answer"}})
		}
	}
}

func (t *transport) abandonedProbe() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.abandoned
}
