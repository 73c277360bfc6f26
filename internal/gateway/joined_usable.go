package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"toolctl/internal/mcp"
	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

// usable returns the lists as agents can take them. Many reject a whole list for one item, and here that list is of
// all servers. So it respells such an item where that keeps its meaning, and else leaves it out.
func usable(lists *toolcache.Lists, warn func(error)) *toolcache.Lists {
	shown := &toolcache.Lists{}
	for _, list := range mcp.Lists {
		var kept []json.RawMessage
		for _, item := range lists.Items(list) {
			fields, isClear := rpc.Fields(item, list.Identity(), "inputSchema")
			identity := rpc.String(fields[0])
			_, isNamed := rpc.Text(rpc.Get(item, "name"))
			switch {
			case !isClear || identity == "" || !isNamed:
				warn(fmt.Errorf("an item of %s is left out, since it has no clear name or address", list.Method()))
			case list == mcp.Tools && rpc.String(fields[1], "type") != "object":
				warn(fmt.Errorf(`tool %q is left out, since its inputSchema does not have the type "object"`, identity))
			default:
				kept = append(kept, respelled(item, func(change string) {
					warn(fmt.Errorf("%q of %s is listed %s, for which some agents would reject the whole list",
						identity, list.Method(), change))
				}))
			}
		}
		shown.SetItems(list, kept)
	}
	return shown
}

// respelled returns the item itself if the TypeScript SDK, on which most agents are built, accepts its spelling.
func respelled(item []byte, note func(change string)) []byte {
	item = withoutNulls(item, note)
	if output := rpc.Get(item, "outputSchema"); output != nil && rpc.String(output, "type") != "object" {
		note(`without its outputSchema of another type than "object"`)
		item = rpc.Without(item, "outputSchema")
	}
	for _, key := range []string{"inputSchema", "outputSchema", "annotations"} {
		value := rpc.Get(item, key)
		mended := withoutNulls(value, note)
		properties := rpc.Get(mended, "properties")
		if objects := asObjects(properties); !bytes.Equal(objects, properties) {
			note("with objects in place of the schemas true and false")
			mended = rpc.Set(mended, objects, "properties")
		}
		if !bytes.Equal(mended, value) {
			item = rpc.Set(item, mended, key)
		}
	}
	return item
}

// withoutNulls drops the optional members that a server has spelled null instead of leaving them out.
func withoutNulls(object []byte, note func(change string)) []byte {
	for key, value := range rpc.Members(object) {
		if string(value) == "null" && slices.Contains(optionalKeys[:], key) {
			note("without its " + key + " of null")
			object = rpc.Without(object, key)
		}
	}
	return object
}

var optionalKeys = [...]string{
	"title", "description", "icons", "annotations", "_meta", "outputSchema", "execution", "arguments", "mimeType", "size",
	"properties", "required", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "audience", "priority", "lastModified",
}

func asObjects(properties []byte) []byte {
	return rpc.ReplaceEach(properties, func(_ string, schema []byte) []byte {
		switch string(schema) {
		case "true":
			return []byte(emptyObject)
		case "false":
			return []byte(`{"not":{}}`)
		}
		return schema
	})
}
