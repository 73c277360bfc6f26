package exporters

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"toolctl/exporters/agents"
	"toolctl/internal/splice"
	"toolctl/registry"
)

// loginKeys are where agents keep the settings of a login. No agent gives one of them another meaning.
var loginKeys = []string{"oauth", "auth", "scopes", "oauthScopes", "oauthClientId", "oauth_client_id", "oauth_client_secret", "oauth_callback_port"}

// readOAuth returns nil for an entry that leaves its whole login to discovery.
func readOAuth(source *reader) *registry.OAuth {
	oauth := &registry.OAuth{
		ClientID:     source.firstText("oauth/clientId", "oauth/client_id", "auth/CLIENT_ID", "oauthClientId", "oauth_client_id"),
		ClientSecret: source.firstText("oauth/clientSecret", "oauth/client_secret", "auth/CLIENT_SECRET", "oauth_client_secret"),
		CallbackPort: readCallbackPort(source),
	}
	scopesKey := source.firstKey("oauth/scopes", "oauth/scope", "oauth/oauthScopes", "auth/scopes", "scopes", "oauthScopes")
	for _, scopes := range splice.Texts(source.Take(scopesKey)) {
		oauth.Scopes = append(oauth.Scopes, strings.Fields(scopes)...)
	}
	if oauth.ClientID == "" && oauth.ClientSecret == "" && oauth.CallbackPort == 0 && oauth.Scopes == nil {
		return nil
	}
	return oauth
}

func readCallbackPort(source *reader) int {
	port := source.firstText("oauth/callbackPort", "oauth/callback_port", "oauth_callback_port")
	redirect, _ := lookup(source.value, "oauth/redirectUri").(string)
	if address, err := url.Parse(redirect); err == nil && port == "" && address.Port() != "" {
		source.Take("oauth/redirectUri")
		port = address.Port()
	}
	if port == "" {
		return 0
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		source.fail(fmt.Errorf("its callback port is not a number up to %d", 1<<16-1))
	}
	return int(number)
}

func hasAuthorization(entry *registry.Entry) bool {
	for name := range entry.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

// readHeadersHelper takes a helper command that only echoes headers, with or without variables in them.
// Any other is left, since the registry cannot run a command for a header.
func readHeadersHelper(source *reader, entry *registry.Entry, key string) {
	line, _ := source.value[key].(string)
	words, err := shellquote.Split(line)
	if err != nil || len(words) != 2 || words[0] != "echo" || strings.Contains(line, "$(") || strings.ContainsAny(line, "`|") {
		return
	}
	var headers map[string]string
	if json.Unmarshal([]byte(words[1]), &headers) != nil {
		return
	}
	for name, value := range headers {
		headers[name], err = readValue(agents.Expansion{Reads: agents.DollarNames}, "headers", value,
			source.readContext, entry)
		source.fail(err)
	}
	source.Take(key)
	maps.Copy(entry.Headers, headers)
}
