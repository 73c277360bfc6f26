package search

import (
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

const (
	searchTool = "search_tools"
	callTool   = "call_tool"

	defaultLimit = 5
	maxLimit     = 50
	// maxQuery is in bytes.
	maxQuery = 4096
)

// ownTools returns the two definitions that a client sees.
func ownTools(servers []string) [][]byte {
	scope := "No server is enabled now."
	if len(servers) > 0 {
		scope = "Servers: " + strings.Join(servers, ", ") + "."
	}
	description := "Find tools by keywords, such as an action and its object. Returns the best matches with their input schemas; " +
		"run one with " + callTool + ". If none fits, try other words or a server's name. " + scope
	return [][]byte{
		fmt.Appendf(nil, `{"name":%q,"description":%s,"inputSchema":{"type":"object","properties":{`+
			`"query":{"type":"string","description":"Keywords, or a tool's exact name"},`+
			`"limit":{"type":"integer","minimum":1,"maximum":%d,"description":"How many tools to return; %d by default"}},`+
			`"required":["query"]},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`,
			searchTool, rpc.Quote(description), maxLimit, defaultLimit),
		fmt.Appendf(nil, `{"name":%q,"description":"Run a tool that %s found.","inputSchema":{"type":"object","properties":{`+
			`"name":{"type":"string","description":"The tool's exact name"},`+
			`"arguments":{"type":"object","additionalProperties":true,"description":"What the tool's input schema asks for"}},`+
			`"required":["name"]}}`, callTool, searchTool),
	}
}

func toolList(tools [][]byte) []byte {
	return rpc.Object("tools", rpc.Array(tools))
}

func saving(hidden, own [][]byte) string {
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
		return "", 0, fmt.Sprintf("%s needs a query: a few keywords, of at most %d bytes", searchTool, maxQuery)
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

// unwrap turns the params of call_tool into those of the call that it stands for, or says what is wrong with them.
func unwrap(params, arguments []byte) (inner []byte, problem string) {
	var name, given []byte
	for key, value := range rpc.Members(arguments) {
		switch {
		case key == "name" && name == nil:
			name = value
		case key == "arguments" && given == nil:
			given = value
		default:
			// Dropping it would run the tool without an argument that the model meant it to have.
			return nil, fmt.Sprintf(`%s takes "name" and "arguments", once each; put the tool's own arguments inside "arguments"`, callTool)
		}
	}
	if rpc.String(name) == "" {
		return nil, fmt.Sprintf("%s needs the name of a tool; find one with %s", callTool, searchTool)
	}
	if len(given) == 0 || string(given) == "null" {
		given = []byte("{}")
	}
	if given[0] != '{' {
		return nil, `"arguments" must be a JSON object, not text or a list`
	}
	return rpc.With(rpc.With(params, "arguments", given), "name", name), ""
}

func found(tools [][]byte) []byte {
	if len(tools) == 0 {
		return rpc.ToolResult(false, "No tool matches. Try other words, or a server's name.")
	}
	return rpc.ToolResult(false, string(toolList(tools)))
}
