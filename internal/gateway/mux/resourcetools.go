package mux

import (
	"fmt"
	"strings"

	"toolctl/internal/activity"
	"toolctl/internal/wire"
)

// resourceTool offers a server's resources or prompts to agents that know only tools.
type resourceTool struct{ name, capability, method, description, schema string }

var resourceTools = [...]resourceTool{
	{"list_resources", "resources", "resources/list", "List the resources and resource templates of the server %s.", `"properties":{}`},
	{
		"read_resource", "resources", "resources/read", "Read a resource of the server %s.",
		`"properties":{"uri":{"type":"string","description":"A listed URI, or a template filled in."}},"required":["uri"]`,
	},
	{"list_prompts", "prompts", "prompts/list", "List the prompts of the server %s.", `"properties":{}`},
	{
		"get_prompt", "prompts", "prompts/get", "Get a prompt of the server %s.",
		`"properties":{"name":{"type":"string"},"arguments":{"type":"object","description":"The prompt's arguments, as strings."}},"required":["name"]`,
	},
}

func (t resourceTool) definition(server string) []byte {
	return fmt.Appendf(nil, `{"name":%q,"description":%s,"inputSchema":{"type":"object",%s},"annotations":{"readOnlyHint":true}}`,
		t.name, wire.Quote(fmt.Sprintf(t.description, server)), t.schema)
}

// translate turns the call of a resource tool into the request that it stands for, or answers it and returns nil.
func (c *call) translate(message []byte) []byte {
	if c.standsFor == "resources/read" || c.standsFor == "prompts/get" {
		arguments := wire.Get(message, "params", "arguments")
		params := []byte(emptyObject)
		for _, key := range []string{"uri", "name", "arguments"} {
			params = wire.With(params, key, wire.Get(arguments, key))
		}
		return wire.Request(c.sentAs, c.standsFor, params)
	}
	c.mux.mu.Lock()
	lists := c.server.lists
	c.mux.mu.Unlock()
	var listing []byte
	for k, items := range itemsOf(lists) {
		if strings.HasPrefix(c.standsFor, kinds[k].capability) {
			var all [][]byte
			for _, item := range *items {
				all = append(all, item)
			}
			listing = wire.With(listing, kinds[k].key, wire.Array(all))
		}
	}
	c.conclude(wire.Response(c.id, wire.ToolResult(false, string(listing))), activity.OK)
	return nil
}

// asToolResult shows a resource, a prompt or an error as text.
func asToolResult(response []byte) (result []byte) {
	if result = wire.Get(response, "result"); result == nil {
		return wire.ToolResult(true, wire.String(response, "error", "message"))
	}
	var texts []string
	for content := range wire.Elements(wire.Get(result, "contents")) {
		texts = append(texts, describe(content))
	}
	for message := range wire.Elements(wire.Get(result, "messages")) {
		texts = append(texts, wire.String(message, "role")+": "+describe(wire.Get(message, "content")))
	}
	return wire.ToolResult(false, texts...)
}

// describe shows binary content as its address and size, since its bytes mean nothing to a model.
func describe(content []byte) string {
	if embedded := wire.Get(content, "resource"); embedded != nil {
		content = embedded
	}
	if said, isText := wire.Text(wire.Get(content, "text")); isText {
		return said
	}
	label := strings.Join(strings.Fields(wire.String(content, "type")+" "+wire.String(content, "uri")+" "+wire.String(content, "mimeType")), " ")
	if encoded := wire.String(content, "blob") + wire.String(content, "data"); encoded != "" {
		return fmt.Sprintf("[%s, %d bytes]", label, len(strings.TrimRight(encoded, "="))*3/4)
	}
	return "[" + label + "]"
}
