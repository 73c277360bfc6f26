package http

import (
	"encoding/base64"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"toolctl/plugins/remote"
)

const (
	// firstStateless is the first revision without a handshake. Revisions are dates, so they compare as text.
	firstStateless = "2026-07-28"
	versionPath    = `params._meta.io\.modelcontextprotocol/protocolVersion`
	maxSafeInteger = 1<<53 - 1
	maxSchemaDepth = 32
)

// stateless derives the headers in which the stateless revision repeats parts of a message for routers.
type stateless struct {
	mu sync.Mutex
	// version is that of the latest request, for the notifications, which name none.
	version string
	// mirrored holds, by tool, the arguments that its schema wants in headers.
	mirrored map[string][]mirror
}

type mirror struct{ header, path string }

// header returns nil for a message of the era of sessions.
func (s *stateless) header(m *remote.Message, inSession bool) http.Header {
	version := gjson.GetBytes(m.Body, versionPath).Str
	s.mu.Lock()
	defer s.mu.Unlock()
	if version >= firstStateless {
		s.version = version
	} else if version = s.version; version == "" || inSession || m.AwaitsReply() {
		return nil
	}
	header := http.Header{remote.VersionHeader: {encode(version)}}
	method := gjson.GetBytes(m.Body, "method").Str
	if method != "" {
		header.Set("Mcp-Method", encode(method))
	}
	switch method {
	case "tools/list":
		m.Observe(s.learn)
	case "resources/read":
		header.Set("Mcp-Name", encode(gjson.GetBytes(m.Body, "params.uri").Str))
	case "prompts/get":
		header.Set("Mcp-Name", encode(gjson.GetBytes(m.Body, "params.name").Str))
	case "tools/call":
		name := gjson.GetBytes(m.Body, "params.name").Str
		header.Set("Mcp-Name", encode(name))
		for _, argument := range s.mirrored[name] {
			if value, ok := primitive(gjson.GetBytes(m.Body, argument.path)); ok {
				header.Set("Mcp-Param-"+argument.header, encode(value))
			}
		}
	}
	return header
}

func (s *stateless) learn(reply []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mirrored == nil {
		s.mirrored = map[string][]mirror{}
	}
	for _, tool := range gjson.GetBytes(reply, "result.tools").Array() {
		s.mirrored[tool.Get("name").Str] = mirrors(tool.Get("inputSchema"), "params.arguments", maxSchemaDepth)
	}
}

func mirrors(schema gjson.Result, path string, depth int) (found []mirror) {
	if depth == 0 || !strings.Contains(schema.Raw, "x-mcp-header") {
		return nil
	}
	for name, property := range schema.Get("properties").ForEach {
		path := path + "." + gjson.Escape(name.Str)
		if header := property.Get("x-mcp-header").Str; httpguts.ValidHeaderFieldName(header) {
			found = append(found, mirror{header, path})
		}
		found = append(found, mirrors(property, path, depth-1)...)
	}
	return found
}

// primitive spells the values that a header may mirror: strings, booleans and integers.
func primitive(value gjson.Result) (string, bool) {
	if value.Type == gjson.Number {
		return strconv.FormatInt(int64(value.Num), 10), value.Num == math.Trunc(value.Num) && math.Abs(value.Num) <= maxSafeInteger
	}
	return value.String(), value.Type == gjson.String || value.IsBool()
}

// encode wraps a value that a header could not carry unchanged, or that looks wrapped already.
func encode(value string) string {
	const prefix, suffix = "=?base64?", "?="
	if strings.Trim(value, " ") != value || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) ||
		strings.HasPrefix(value, prefix) && strings.HasSuffix(value, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(value)) + suffix
	}
	return value
}
