package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/tidwall/gjson"

	"toolctl/plugins"
)

const (
	maxExcerpt = 200
	// shortestSecret keeps values such as the 1 of ?v=1 from blotting out an excerpt.
	shortestSecret = 4
)

func status(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
}

// Explain describes a response that is not what the transport expects. It may ask the server whether it offers OAuth.
func (p *Peer) Explain(ctx context.Context, response *http.Response, body []byte) *plugins.Fault {
	code, address := response.StatusCode, Show(response.Request.URL)
	fault := &plugins.Fault{HTTPStatus: code, Detail: address + " answered " + status(response)}
	isPage := MediaType(response) == "text/html" || bytes.HasPrefix(body, []byte("<"))
	if said := p.excerpt(gist(body), response); said != "" && !isPage && code/100 != 3 {
		fault.Detail += ": " + said
	}
	again := "run toolctl doctor " + p.target.Name
	switch {
	case code/100 == 3:
		p.explainRedirect(fault, response)
	case code == http.StatusUnauthorized:
		fault.Cause, fault.Fix = CauseUnauthorized, p.credentialFix(ctx, response)
	case code == http.StatusForbidden:
		fault.Cause, fault.Fix = CauseForbidden, "check that the account may use this server, and that its token has the permissions; toolctl show "+p.target.Name+" names the credentials"
		if challenge(response, "error") == "insufficient_scope" {
			scope := p.excerpt(challenge(response, "scope"), response)
			fault.Detail += " (insufficient scope: it needs " + cmp.Or(scope, "more") + ")"
			fault.Fix = p.scopeFix(scope)
		}
	case code == http.StatusProxyAuthRequired:
		fault.Cause, fault.Detail, fault.Fix = CauseProxy, "the proxy answered "+status(response), proxyFix(code)
	case code == http.StatusTooManyRequests:
		fault.Cause, fault.Fix = CauseRateLimited, "wait, then "+again
		if after := p.excerpt(response.Header.Get("Retry-After"), response); after != "" {
			fault.Detail += " (Retry-After: " + after + ")"
		}
	case code == http.StatusRequestEntityTooLarge:
		fault.Cause, fault.Fix = plugins.CauseTooLarge, "send less at a time"
	case code >= http.StatusInternalServerError:
		fault.Cause, fault.Fix = CauseServerError, "read the server's log or status page, then "+again
	case code == http.StatusBadRequest && p.URL.Scheme == "http" && bytes.Contains(body, []byte("HTTPS")):
		// Go, nginx and Apache each say so in a plain answer on their TLS port.
		fault.Cause, fault.Detail, fault.Fix = CauseTLS, p.URL.Host+" expects TLS, but the url begins with http", p.edit("put https:// in the url")
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed, code == http.StatusGone:
		fault.Cause, fault.Fix = CauseWrongPath, "look up the server's MCP address, then "+p.edit("correct the url")
	case isPage:
		fault.Cause, fault.Detail = CauseHTMLPage, fault.Detail+" with an HTML page, not MCP"
		fault.Fix = "if it is a network's sign-in page, sign in with a browser; otherwise " + p.edit("put the MCP address in the url")
	default:
		fault.Cause, fault.Detail, fault.Fix = CauseBadResponse, fault.Detail+", which is no MCP answer", p.edit("check the url and headers")
	}
	return fault
}

func (p *Peer) explainRedirect(fault *plugins.Fault, response *http.Response) {
	fault.Cause, fault.Fix = CauseRedirect, p.edit("check the url")
	next, err := response.Location()
	if err != nil {
		return
	}
	fault.Detail += " to " + Show(next)
	switch kept := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect; {
	case p.URL.Scheme == "https" && next.Scheme == "http":
		fault.Detail += ", which is not encrypted; nothing was sent there"
		next.Scheme = "https"
	case !SameOrigin(next, p.URL):
		fault.Detail += ", which is another origin; nothing was sent there"
	case kept || response.Request.Method == http.MethodGet:
		fault.Detail += ", and goes on redirecting"
		return
	default:
		fault.Detail += ", which would drop the message"
	}
	fault.Fix = fmt.Sprintf("if you trust %s and it is no sign-in page, %s", Show(next), p.edit("make it the url"))
}

// hasOwnAuthorization reports whether the entry sets the header itself, which rules out a login.
func (p *Peer) hasOwnAuthorization() bool {
	return !p.target.Login && p.header.Get("Authorization") != ""
}

func (p *Peer) renewal() string {
	return cmp.Or(p.target.Renewal, p.edit("correct the credential in the headers"))
}

func (p *Peer) credentialFix(ctx context.Context, response *http.Response) string {
	name := p.target.Name
	login := "run toolctl login " + name
	if p.target.Login {
		return login
	}
	offered := challenge(response, "resource_metadata") != "" || p.publishesOAuth(ctx)
	switch own := p.hasOwnAuthorization(); {
	case own && offered:
		return p.renewal() + "; or remove its Authorization header and " + login
	case own:
		return p.renewal()
	case p.target.Renewal != "" && offered:
		return p.renewal() + "; or " + login
	case p.target.Renewal != "":
		return p.renewal()
	case offered:
		return login
	}
	return fmt.Sprintf("if it takes a token, run toolctl secret set %s-token, then %s; if it uses OAuth, %s", name,
		p.edit(fmt.Sprintf(`add Authorization = "Bearer ${secret:%s-token}" to the headers`, name)), login)
}

func (p *Peer) scopeFix(scope string) string {
	if p.hasOwnAuthorization() {
		return "get a token that has that scope, then " + p.renewal()
	}
	// The server chose the text, and the user will paste it into a shell.
	if scope == "" || strings.HasSuffix(scope, "...") || strings.ContainsFunc(scope, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" :/._-+=@#*", r)
	}) {
		scope = "SCOPE"
	}
	return fmt.Sprintf("run toolctl login %s --scope %q", p.target.Name, scope)
}

// challenge returns a parameter of the response's WWW-Authenticate header.
func challenge(response *http.Response, name string) string {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if value := c.Params[name]; value != "" {
			return value
		}
	}
	return ""
}

// gist picks the sentence out of an error body.
func gist(body []byte) string {
	for _, path := range []string{"error.message", "error_description", "message", "detail", "error"} {
		if found := gjson.GetBytes(body, path); found.Type == gjson.String {
			return found.Str
		}
	}
	return string(body)
}

// excerpt makes one short line of foreign text. Servers echo requests, so it drops what ours may have
// carried, before shortening could cut a secret in two.
func (p *Peer) excerpt(text string, response *http.Response) string {
	password, _ := p.URL.User.Password()
	carried := []string{p.URL.RawQuery, p.URL.User.String(), p.URL.User.Username(), password}
	values := slices.Collect(maps.Values(p.target.Headers))
	if response != nil {
		values = append(values, response.Request.Header.Get("Authorization"))
		carried = append(carried, response.Request.URL.RawQuery)
	}
	for _, value := range values {
		carried = append(carried, strings.Fields(strings.TrimPrefix(value, "Bearer "))...)
	}
	for pair := range strings.SplitSeq(p.URL.RawQuery, "&") {
		_, value, _ := strings.Cut(pair, "=")
		decoded, _ := url.QueryUnescape(value)
		carried = append(carried, value, decoded)
	}
	slices.SortFunc(carried, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range carried {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > maxExcerpt {
		return text[:strings.LastIndexByte(text[:maxExcerpt], ' ')+1] + "..."
	}
	return text
}
