package http

import (
	"context"
	"errors"
	"net/http"
	"time"

	"toolctl/plugins"
	"toolctl/plugins/remote"
	"toolctl/plugins/sse"
)

// fallbackPatience bounds the wait for an endpoint, which a server of the older transport names at once.
const fallbackPatience = 5 * time.Second

func (t *transport) currentFallback() remote.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fallback
}

// fallBack repeats a refused initialize over HTTP+SSE at the same URL. If the server does not speak that either,
// the refusal stands.
func (t *transport) fallBack(ctx context.Context, m *remote.Message, refusal *http.Response) error {
	body := remote.Drain(refusal)
	if remote.IsModernError(body) {
		return t.link.Refused(ctx, m, refusal, body, remote.TransportHTTP)
	}
	brief, cancel := context.WithTimeout(ctx, fallbackPatience)
	defer cancel()
	fallback, err := sse.Attach(brief, t.link)
	if saysMoreThanRefusal(err) {
		return err
	}
	if err != nil {
		return t.link.Refused(ctx, m, refusal, body, remote.TransportHTTP)
	}
	t.mu.Lock()
	t.fallback = fallback
	t.mu.Unlock()
	return fallback.Carry(ctx, m)
}

// saysMoreThanRefusal reports whether the stream wants a credential, or named an endpoint of another origin.
func saysMoreThanRefusal(err error) bool {
	fault, isFault := errors.AsType[*plugins.Fault](err)
	if !isFault {
		return false
	}
	isForeignEndpoint := fault.Cause == remote.CauseRedirect && fault.HTTPStatus == http.StatusOK
	return isForeignEndpoint || fault.Cause == remote.CauseUnauthorized
}
