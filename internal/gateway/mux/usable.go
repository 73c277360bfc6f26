package mux

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

// usable puts each item on one line. Many clients reject a whole list for one item, and here that list is of all
// servers. So it respells such an item where that keeps its meaning, and else leaves it out.
func usable(lists *toolcache.Lists, warn func(error)) *toolcache.Lists {
	for k, items := range itemsOf(lists) {
		var kept []json.RawMessage
		for _, item := range *items {
			if bytes.ContainsAny(item, "\r\n") {
				var line bytes.Buffer
				_ = json.Compact(&line, item) // It was checked when it was read.
				item = line.Bytes()
			}
			fields, isClear := rpc.Fields(item, kinds[k].identity, "inputSchema")
			identity := rpc.String(fields[0])
			switch _, isNamed := rpc.Text(rpc.Get(item, "name")); {
			case !isClear || identity == "" || !isNamed:
				warn(fmt.Errorf("an item of %s is left out, since it has no clear name or address", kinds[k].method))
			case kind(k) == tools && rpc.String(fields[1], "type") != "object":
				warn(fmt.Errorf(`tool %q is left out, since its inputSchema does not have the type "object"`, identity))
			default:
				kept = append(kept, respelled(item, func(change string) {
					warn(fmt.Errorf("%q of %s is listed %s, for which some agents would reject the whole list", identity, kinds[k].method, change))
				}))
			}
		}
		*items = kept
	}
	return lists
}

// respelled returns the item itself if the TypeScript SDK, on which most agents are built, accepts its spelling.
func respelled(item []byte, note func(change string)) []byte {
	var edits []rpc.Edit
	item = withoutNulls(item, note)
	if output := rpc.Get(item, "outputSchema"); output != nil && rpc.String(output, "type") != "object" {
		note(`without its outputSchema of another type than "object"`)
		item = rpc.Without(item, "outputSchema")
	}
	for key, value := range rpc.Members(item) {
		if !slices.Contains([]string{"inputSchema", "outputSchema", "annotations"}, key) {
			continue
		}
		mended := withoutNulls(value, note)
		for _, schema := range rpc.Members(rpc.Get(mended, "properties")) {
			if string(schema) == "true" || string(schema) == "false" {
				note("with objects in place of the schemas true and false")
				mended = rpc.Replace(mended, "properties", asObjects)
				break
			}
		}
		if !bytes.Equal(mended, value) {
			edits = append(edits, rpc.Swap(value, mended))
		}
	}
	if edits == nil {
		return item
	}
	return rpc.Patch(nil, item, edits...)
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
	var edits []rpc.Edit
	for _, schema := range rpc.Members(properties) {
		switch string(schema) {
		case "true":
			edits = append(edits, rpc.Swap(schema, []byte(emptyObject)))
		case "false":
			edits = append(edits, rpc.Swap(schema, []byte(`{"not":{}}`)))
		}
	}
	return rpc.Patch(nil, properties, edits...)
}
