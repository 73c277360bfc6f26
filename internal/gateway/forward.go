package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"toolctl/internal/activity"
	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// mayFillPipe is the size above which a send can have to wait.
const mayFillPipe = 4 << 10

// forward passes the agent's messages to the server until the input ends.
func (r *relay) forward() {
	// Closing the connection ends a blocked send, and a driver has less to do for a context that never ends.
	sendCtx := context.WithoutCancel(r.ctx)
	lines := rpc.NewLineReader(r.In, plugins.MaxMessageSize)
	for {
		line, err := lines.Next()
		if errors.Is(err, rpc.ErrTooLong) {
			r.reject(line, fmt.Sprintf("the message is larger than %d MiB; send less at a time", plugins.MaxMessageSize>>20))
			continue
		}
		if err != nil || r.ctx.Err() != nil {
			return
		}
		for len(line) > 0 {
			before, message, after := rpc.Cut(line)
			if message != nil {
				r.send(sendCtx, message)
			} else if len(before) > 0 {
				r.reject(before, `the input is not a JSON-RPC message; send one JSON object per line, with "jsonrpc":"2.0"`)
			}
			line = after
		}
	}
}

func (r *relay) reject(line []byte, reason string) {
	var id []byte
	// A response's id is the server's, and could equal that of one of the agent's own requests.
	if envelope := rpc.Peek(line); envelope.IsRequest() {
		id = envelope.ID
	}
	r.write(rpc.ErrorResponse(id, rpc.CodeInvalidRequest, "toolctl: "+reason))
}

func (r *relay) send(ctx context.Context, batch []byte) {
	for message := range rpc.Messages(batch) {
		if envelope := rpc.Peek(message); envelope.IsRequest() {
			r.track(envelope, message)
		} else if envelope.Calls("notifications/cancelled") {
			request, _ := r.pending.take(rpc.CancelledID(message))
			r.record(request.call, activity.Cancelled)
		}
	}
	if !r.down.isSet() {
		if err := r.conn.Send(ctx, batch); err != nil {
			r.sendFailed(batch, err)
		}
		if len(batch) > mayFillPipe {
			// After waiting for the pipe, this goroutine may be on the thread that polled, and it is about to block
			// in a read of stdin. Unless another thread is woken to poll, the reply lies unseen for up to 10 ms.
			go func() {}()
		}
	}
	if r.down.isSet() {
		r.refusePending()
	}
}

func (r *relay) sendFailed(batch []byte, err error) {
	if _, explained := errors.AsType[*plugins.Fault](err); !explained {
		// The server is most likely dying, and its exit code will say more than a broken pipe does.
		if r.await(r.down.done, nil, closeWait); r.down.isSet() {
			return
		}
	}
	for message := range rpc.Messages(batch) {
		if envelope := rpc.Peek(message); envelope.IsRequest() {
			r.answer(envelope.ID, err)
		}
	}
}

// settle takes a request off the pending ones, and reports whether it was there.
func (r *relay) settle(id []byte) (request, bool) {
	request, found := r.pending.take(id)
	if found && !request.probe {
		r.greeted.set()
	}
	return request, found
}

// answer fails one request, unless it has been answered already.
func (r *relay) answer(id []byte, failure error) {
	r.answering.Lock()
	defer r.answering.Unlock()
	if request, found := r.settle(id); found {
		r.write(rpc.ErrorResponse(id, rpc.CodeInternalError, r.describe(failure)))
		outcome := activity.Failed
		if isStop(failure) {
			outcome = activity.Refused
		}
		r.record(request.call, outcome)
	}
}

func (r *relay) refusePending() {
	for _, request := range r.pending.list() {
		if !request.endless || !errors.Is(r.failure, errUnanswered) {
			r.refused.set()
			r.answer([]byte(request.id), r.failure)
		}
	}
}

func (r *relay) describe(failure error) string {
	// The caller's reason may name the server already.
	subject := fmt.Sprintf("server %q: ", r.Target.Name)
	text := activity.Printable("toolctl: "+subject+strings.TrimPrefix(failure.Error(), subject), r.Redact)
	if tail := r.log.tail(); tail != "" && r.down.isSet() {
		text += "\nIts last output:\n" + tail
	}
	return text
}
