package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// discovery finds out how to log in to one server. The SDK's own handler runs the same steps, but it drops
// their errors and keeps the endpoints to itself.
type discovery struct {
	client *http.Client
	server *url.URL
}

// challenge is what a server says when it refuses a request that has no token.
type challenge struct {
	refused            bool
	metadataURL, scope string
}

// ask goes as far as listing tools, since some servers let anyone initialize.
func (d discovery) ask(ctx context.Context, stream bool, headers map[string]string) (challenge, error) {
	method, bodies := http.MethodPost, []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"toolctl","version":"login"}}}`,
		`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`,
	}
	if stream {
		method, bodies = http.MethodGet, []string{""}
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for name, value := range headers {
		header.Set(name, value)
	}
	for _, body := range bodies {
		request, err := http.NewRequestWithContext(ctx, method, d.server.String(), strings.NewReader(body))
		if err != nil {
			return challenge{}, err
		}
		request.Header = header.Clone()
		response, err := d.client.Do(request)
		if err != nil {
			return challenge{}, err
		}
		_ = response.Body.Close()
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			return readChallenge(response.Header), nil
		}
		if session := response.Header.Get("Mcp-Session-Id"); session != "" {
			header.Set("Mcp-Session-Id", session)
		}
	}
	return challenge{}, nil
}

func readChallenge(header http.Header) challenge {
	found := challenge{refused: true}
	offers, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // the well-known addresses remain
	for _, offer := range offers {
		if offer.Scheme == "bearer" {
			found.metadataURL, found.scope = offer.Params["resource_metadata"], offer.Params["scope"]
		}
	}
	return found
}

func (d discovery) origin() string { return d.server.Scheme + "://" + d.server.Host }

// resource returns nil if the server publishes no metadata, as those of revision 2025-03-26 do not.
func (d discovery) resource(ctx context.Context, named string) (*oauthex.ProtectedResourceMetadata, error) {
	wellKnown := d.origin() + "/.well-known/oauth-protected-resource"
	var failure error
	for _, address := range slices.Compact([]string{named, wellKnown + strings.TrimSuffix(d.server.EscapedPath(), "/"), wellKnown}) {
		if address == "" {
			continue
		}
		metadata, err := d.readResource(ctx, address)
		switch {
		case err == nil && len(metadata.AuthorizationServers) == 0:
			return nil, fmt.Errorf("%s names no authorization server", address)
		case err == nil:
			return metadata, nil
		case address == named || !isAbsent(err):
			failure = cmp.Or(failure, err)
		}
	}
	return nil, failure
}

// isAbsent tells a document that is not there from one that is wrong. The SDK gives only text to go by.
func isAbsent(err error) bool {
	return strings.Contains(err.Error(), "bad status 4") || strings.Contains(err.Error(), "bad content type")
}

// readResource accepts metadata for any address that covers the server's. The SDK wants the same spelling,
// while many servers name only their origin.
func (d discovery) readResource(ctx context.Context, address string) (*oauthex.ProtectedResourceMetadata, error) {
	if err := d.check(address); err != nil {
		return nil, err
	}
	metadata, err := oauthex.GetProtectedResourceMetadata(ctx, address, d.canonical(), d.client)
	if err == nil {
		return metadata, nil
	}
	named, differs := quotedAfter(err, "got metadata resource ")
	if !differs {
		return nil, err
	}
	if !d.isCoveredBy(named) {
		return nil, fmt.Errorf("%s describes %q, which is not this server", address, named)
	}
	return oauthex.GetProtectedResourceMetadata(ctx, address, named, d.client)
}

// quotedAfter reads the value that the SDK refused out of its error.
func quotedAfter(err error, label string) (value string, found bool) {
	_, rest, found := strings.Cut(fmt.Sprint(err), label)
	quoted, _ := strconv.QuotedPrefix(rest)
	value, _ = strconv.Unquote(quoted)
	return value, found
}

// canonical leaves out the query, which may hold a key that the authorization server should not see.
func (d discovery) canonical() string { return d.origin() + d.server.EscapedPath() }

func (d discovery) isCoveredBy(resource string) bool {
	parsed, err := url.Parse(resource)
	if err != nil {
		return false
	}
	host := func(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Host), ":443") }
	return parsed.Scheme == d.server.Scheme && host(parsed) == host(d.server) &&
		strings.HasPrefix(d.server.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

// authorizationServer returns nil if the issuer publishes no metadata.
func (d discovery) authorizationServer(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	if err := d.check(issuer); err != nil {
		return nil, err
	}
	metadata, err := auth.GetAuthServerMetadata(ctx, strings.TrimSuffix(issuer, "/"), d.client)
	if named, _ := quotedAfter(err, "metadata issuer "); issuer == d.origin() && strings.HasPrefix(named, issuer+"/") {
		// Revision 2025-03-26 puts the metadata at the server's root, even for an issuer further down.
		metadata, err = oauthex.GetAuthServerMeta(ctx, issuer+"/.well-known/oauth-authorization-server", named, d.client)
	}
	if metadata == nil {
		return nil, err
	}
	if !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256") {
		return nil, fmt.Errorf("%s does not offer PKCE with S256", issuer)
	}
	if metadata.AuthorizationEndpoint == "" || metadata.TokenEndpoint == "" {
		return nil, fmt.Errorf("%s names no authorization or token endpoint", issuer)
	}
	for _, address := range []string{metadata.AuthorizationEndpoint, metadata.TokenEndpoint, metadata.RegistrationEndpoint, metadata.RevocationEndpoint} {
		if address == "" {
			continue
		}
		if err := d.check(address); err != nil {
			return nil, err
		}
	}
	return metadata, nil
}

var errPrivate = errors.New("is a non-public address")

// check admits the addresses that a login may use or open. Only a server on this machine may name this machine.
func (d discovery) check(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("%q is not an http or https address", address)
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	switch local := isLoopback(parsed); {
	case local && !isLoopback(d.server):
		return fmt.Errorf("%s is on this machine, and the server is not", address)
	case ip.IsPrivate() || ip.IsLinkLocalUnicast():
		return fmt.Errorf("%s %w", address, errPrivate)
	case !local && parsed.Scheme != "https":
		return fmt.Errorf("%s does not use https, so tokens would travel in the clear", address)
	}
	return nil
}

func isLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost")
}
