package toolcache

import "github.com/tidwall/gjson"

// BytesPerToken is the usual rule of thumb for English and JSON.
const BytesPerToken = 4

// Tokens estimates what tools' definitions add to a request, from the three parts that a model is sent.
func Tokens(tools [][]byte) int {
	size := 0
	for _, raw := range tools {
		tool := gjson.ParseBytes(raw)
		size += len(tool.Get("name").Str) + len(tool.Get("description").Str) + len(tool.Get("inputSchema|@ugly").Raw)
	}
	return (size + BytesPerToken - 1) / BytesPerToken
}
