// Package search owns the gateway's search mode, in which two tools stand for all: one finds tools, the other calls them.
package search

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

// The names of the two tools.
const (
	SearchTool = "search_tools"
	CallTool   = "call_tool"
)

const (
	defaultLimit = 5
	maxLimit     = 50
	// maxQuery is in bytes.
	maxQuery = 4096
)

// Tools returns the two definitions that a client sees.
func Tools(servers []string) [][]byte {
	scope := "No server is enabled now."
	if len(servers) > 0 {
		scope = "Servers: " + strings.Join(servers, ", ") + "."
	}
	description := "Find tools by keywords, such as an action and its object. Returns the best matches with their input schemas; " +
		"run one with " + CallTool + ". If none fits, try other words or a server's name. " + scope
	return [][]byte{
		fmt.Appendf(nil, `{"name":%q,"description":%s,"inputSchema":{"type":"object","properties":{`+
			`"query":{"type":"string","description":"Keywords, or a tool's exact name"},`+
			`"limit":{"type":"integer","minimum":1,"maximum":%d,"description":"How many tools to return; %d by default"}},`+
			`"required":["query"]},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`,
			SearchTool, rpc.Quote(description), maxLimit, defaultLimit),
		fmt.Appendf(nil, `{"name":%q,"description":"Run a tool that %s found.","inputSchema":{"type":"object","properties":{`+
			`"name":{"type":"string","description":"The tool's exact name"},`+
			`"arguments":{"type":"object","additionalProperties":true,"description":"What the tool's input schema asks for"}},`+
			`"required":["name"]}}`, CallTool, SearchTool),
	}
}

// Saving says what showing own in place of hidden saves.
func Saving(hidden, own [][]byte) string {
	before, after := toolcache.Tokens(hidden), toolcache.Tokens(own)
	if before <= after {
		return fmt.Sprintf("--search saves nothing: it lists about %d tokens in place of %d; leave it out for so few tools", after, before)
	}
	return fmt.Sprintf("--search saves about %d tokens a request: it lists %d in place of %d for %d tools", before-after, after, before, len(hidden))
}

// readQuery returns the arguments of search_tools, or what is wrong with them.
func readQuery(arguments []byte) (query string, limit int, problem string) {
	query = rpc.String(arguments, "query")
	if strings.TrimSpace(query) == "" || len(query) > maxQuery {
		return "", 0, fmt.Sprintf("%s needs a query: a few keywords, of at most %d bytes", SearchTool, maxQuery)
	}
	given := gjson.ParseBytes(rpc.Get(arguments, "limit"))
	if given.Type == gjson.Null {
		return query, defaultLimit, ""
	}
	if given.Num < 1 || given.Num > maxLimit || given.Num != math.Trunc(given.Num) {
		return "", 0, fmt.Sprintf("limit must be a whole number from 1 to %d", maxLimit)
	}
	return query, int(given.Num), ""
}

// Unwrap turns the params of call_tool into those of the call that it stands for, or says what is wrong with them.
func Unwrap(params, arguments []byte) (inner []byte, problem string) {
	var name, given []byte
	for key, value := range rpc.Members(arguments) {
		switch {
		case key == "name" && name == nil:
			name = value
		case key == "arguments" && given == nil:
			given = value
		default:
			// Dropping it would run the tool without an argument that the model meant it to have.
			return nil, fmt.Sprintf(`%s takes "name" and "arguments", once each; put the tool's own arguments inside "arguments"`, CallTool)
		}
	}
	if rpc.String(name) == "" {
		return nil, fmt.Sprintf("%s needs the name of a tool; find one with %s", CallTool, SearchTool)
	}
	if len(given) == 0 || string(given) == "null" {
		given = []byte("{}")
	}
	if given[0] != '{' {
		return nil, `"arguments" must be a JSON object, not text or a list`
	}
	return rpc.With(rpc.With(params, "arguments", given), "name", name), ""
}

// Catalog is one state of the hidden tools. The first search builds its index, so a listing does not wait for that.
type Catalog struct{ index func() *index }

// NewCatalog keeps the tools' definitions.
func NewCatalog(tools [][]byte) *Catalog {
	return &Catalog{index: sync.OnceValue(func() *index { return newIndex(tools) })}
}

// Search returns the result of a call to SearchTool.
func (c *Catalog) Search(arguments []byte) []byte {
	query, limit, problem := readQuery(arguments)
	if problem != "" {
		return Failure(problem)
	}
	tools := c.index().search(query, limit)
	if len(tools) == 0 {
		return rpc.ToolResult(false, "No tool matches. Try other words, or a server's name.")
	}
	return rpc.ToolResult(false, string(rpc.Object("tools", rpc.Array(tools))))
}

// Failure is a failed result, which agents show to the model so that it can mend its call.
func Failure(problem string) []byte { return rpc.ToolResult(true, "toolctl: "+problem) }
