package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolctl/plugins"
)

func TestFailuresToDial(t *testing.T) {
	noNameServer := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no name server") }
	for cause, c := range map[plugins.Cause]struct {
		host   string
		dialer *net.Dialer
	}{
		CauseDNS:         {"notes.invalid", &net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: noNameServer}}},
		CauseUnreachable: {"127.0.0.1", &net.Dialer{Deadline: time.Unix(1, 0)}},
	} {
		peer, err := NewPeer(plugins.Target{Name: "notes", URL: "https://" + c.host + "/mcp?key=hunter2"})
		if err != nil {
			t.Fatal(err)
		}
		peer.client.Transport.(*http.Transport).DialContext = c.dialer.DialContext
		_, err = peer.Listen(t.Context(), peer.URL, nil) //nolint:bodyclose // there is no response
		if fault := plugins.AsFault(err, ""); fault.Cause != cause || !strings.Contains(fault.Detail, c.host) || strings.Contains(fault.Error(), "hunter") {
			t.Errorf("got %#v, want %s", fault, cause)
		}
	}
}
