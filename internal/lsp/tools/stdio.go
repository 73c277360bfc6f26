package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolctl/internal/rpc"
)

// maxLine is far above any call: the longest argument is a path.
const maxLine = 1 << 20

// Serve runs a server on lines of JSON until the input ends, the output fails or ctx is done.
// Requests that are open at the end of input have the time of grace to finish, and are then answered as not ready.
// The SDK's own transport would drop them, and would end the session on a malformed line.
func Serve(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer, grace time.Duration) error {
	calls, endCalls := context.WithCancelCause(ctx)
	defer endCalls(nil)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			defer context.AfterFunc(calls, func() { cancel(context.Cause(calls)) })()
			return next(ctx, method, request)
		}
	})
	link := &stdio{
		out: rpc.NewLineWriter(out), incoming: make(chan jsonrpc.Message),
		closed: make(chan struct{}), answered: make(chan struct{}, 1), open: map[jsonrpc.ID]*batch{},
	}
	go func() {
		link.readAll(in)
		timer := time.AfterFunc(grace, func() { endCalls(errors.New("the bridge's input has ended")) })
		defer timer.Stop()
		link.awaitAnswers()
		endCalls(nil)
		close(link.incoming)
	}()
	if err := server.Run(ctx, link); ctx.Err() == nil {
		return err
	}
	return nil
}

// stdio is both the transport and its one connection.
type stdio struct {
	out       *rpc.LineWriter
	incoming  chan jsonrpc.Message
	closed    chan struct{}
	closeOnce sync.Once
	answered  chan struct{}

	mutex sync.Mutex
	// open holds the requests that await an answer, each with the line that it came on.
	open map[jsonrpc.ID]*batch
}

// batch gathers the answers to one line.
type batch struct {
	isArray bool
	awaited int
	answers [][]byte
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *stdio) SessionID() string { return "" }

func (s *stdio) Close() error {
	s.closeOnce.Do(func() { close(s.closed) })
	return nil
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-s.incoming:
		if ok {
			return message, nil
		}
	case <-s.closed:
	case <-ctx.Done():
	}
	return nil, io.EOF
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return s.out.WriteLine(line)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	group := s.open[response.ID]
	if group == nil {
		return s.out.WriteLine(line)
	}
	delete(s.open, response.ID)
	select {
	case s.answered <- struct{}{}:
	default:
	}
	group.awaited--
	group.answers = append(group.answers, line)
	return s.flush(group)
}

func (s *stdio) flush(group *batch) error {
	if group.awaited > 0 || len(group.answers) == 0 {
		return nil
	}
	if !group.isArray {
		return s.out.WriteLine(group.answers[0])
	}
	return s.out.WriteLine(append(append([]byte("["), bytes.Join(group.answers, []byte(","))...), ']'))
}

func (s *stdio) readAll(in io.Reader) {
	for reader := rpc.NewLineReader(in, maxLine); ; {
		line, err := reader.Next()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch {
		case errors.Is(err, rpc.ErrTooLong):
			err = s.out.WriteLine(rpc.ErrorResponse(rpc.Peek(line).ID, rpc.CodeInvalidRequest, "the message is over 1 MiB"))
		case err != nil || len(line) == 0:
		case !json.Valid(line):
			err = s.out.WriteLine(rpc.ErrorResponse(nil, jsonrpc.CodeParseError, "the line is not JSON"))
		default:
			err = s.deliver(bytes.Clone(line))
		}
		if err != nil {
			return
		}
	}
}

func (s *stdio) deliver(line []byte) error {
	messages, err := s.admit(line)
	for _, message := range messages {
		select {
		case s.incoming <- message:
		case <-s.closed:
			return io.ErrClosedPipe
		}
	}
	return err
}

// admit records a line's requests as open, and answers those that the SDK could not.
func (s *stdio) admit(line []byte) ([]jsonrpc.Message, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var messages []jsonrpc.Message
	group := &batch{isArray: line[0] == '['}
	for raw := range rpc.Messages(line) {
		message, err := jsonrpc.DecodeMessage(raw)
		request, _ := message.(*jsonrpc.Request)
		switch {
		case err != nil:
			group.answers = append(group.answers, rpc.ErrorResponse(rpc.Peek(raw).ID, rpc.CodeInvalidRequest, "not a JSON-RPC 2.0 message"))
			continue
		case request == nil || !request.IsCall() || request.Method == "subscriptions/listen": // a subscription lasts as long as the session
		case s.open[request.ID] != nil:
			group.answers = append(group.answers, rpc.ErrorResponse(nil, rpc.CodeInvalidRequest, "the id belongs to an open request"))
			continue
		default:
			s.open[request.ID] = group
			group.awaited++
		}
		messages = append(messages, message)
	}
	return messages, s.flush(group)
}

func (s *stdio) awaitAnswers() {
	for {
		s.mutex.Lock()
		open := len(s.open)
		s.mutex.Unlock()
		if open == 0 {
			return
		}
		select {
		case <-s.answered:
		case <-s.closed:
			return
		}
	}
}
