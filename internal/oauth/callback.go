package oauth

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// callback receives the browser's redirect on loopback.
type callback struct {
	address, state string
	server         *http.Server
	answers        chan url.Values
}

// listen takes any free port if port is zero.
func listen(port int, state string) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	c := &callback{address: "http://" + listener.Addr().String() + "/callback", state: state, answers: make(chan url.Values, 1)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /callback", c.receive)
	c.server = &http.Server{Handler: routes, ReadHeaderTimeout: requestLimit}
	go c.server.Serve(listener) //nolint:errcheck // it ends with close
	return c, nil
}

// receive lets no stray request end the login.
func (c *callback) receive(w http.ResponseWriter, request *http.Request) {
	answer := request.URL.Query()
	if err := c.check(answer); err != nil {
		http.Error(w, "toolctl cannot use this address: "+err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "toolctl has the answer. You can close this page and return to the terminal.")
	select {
	case c.answers <- answer:
	default:
	}
}

func (c *callback) check(answer url.Values) error {
	switch {
	case answer.Get("code") == "" && !answer.Has("error"):
		return errors.New("it has no code")
	case subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(c.state)) != 1:
		return errors.New("its state belongs to another login")
	}
	return nil
}

// wait returns the first answer to this login, from the browser or pasted.
func (c *callback) wait(ctx context.Context, user User) (url.Values, error) {
	for {
		select {
		case answer := <-c.answers:
			return answer, nil
		case line := <-user.Pasted:
			_, query, _ := strings.Cut(strings.Trim(line, " \t\r\"'<>"), "?")
			query, _, _ = strings.Cut(query, "#")
			answer, _ := url.ParseQuery(query) // check says what is missing
			err := c.check(answer)
			if err == nil {
				return answer, nil
			}
			user.Refuse(err)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// close lets the page reach the browser, but does not wait for the spare connections that browsers open.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.server.Close()
}
