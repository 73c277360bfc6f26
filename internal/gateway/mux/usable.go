package mux

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"toolctl/internal/toolcache"
	"toolctl/internal/wire"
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
			fields, isClear := wire.Fields(item, kinds[k].identity, "inputSchema")
			identity := wire.String(fields[0])
			switch _, isNamed := wire.Text(wire.Get(item, "name")); {
			case !isClear || identity == "" || !isNamed:
				warn(fmt.Errorf("an item of %s is left out, since it has no clear name or address", kinds[k].method))
			case kind(k) == tools && wire.String(fields[1], "type") != "object":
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
	var edits []wire.Edit
	item = withoutNulls(item, note)
	if output := wire.Get(item, "outputSchema"); output != nil && wire.String(output, "type") != "object" {
		note(`without its outputSchema of another type than "object"`)
		item = wire.Without(item, "outputSchema")
	}
	for key, value := range wire.Members(item) {
		if !slices.Contains([]string{"inputSchema", "outputSchema", "annotations"}, key) {
			continue
		}
		mended := withoutNulls(value, note)
		for _, schema := range wire.Members(wire.Get(mended, "properties")) {
			if string(schema) == "true" || string(schema) == "false" {
				note("with objects in place of the schemas true and false")
				mended = wire.Replace(mended, "properties", asObjects)
				break
			}
		}
		if !bytes.Equal(mended, value) {
			edits = append(edits, wire.Swap(value, mended))
		}
	}
	if edits == nil {
		return item
	}
	return wire.Patch(nil, item, edits...)
}

// withoutNulls drops the optional members that a server has spelled null instead of leaving them out.
func withoutNulls(object []byte, note func(change string)) []byte {
	for key, value := range wire.Members(object) {
		if string(value) == "null" && slices.Contains(optionalKeys[:], key) {
			note("without its " + key + " of null")
			object = wire.Without(object, key)
		}
	}
	return object
}

var optionalKeys = [...]string{
	"title", "description", "icons", "annotations", "_meta", "outputSchema", "execution", "arguments", "mimeType", "size",
	"properties", "required", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "audience", "priority", "lastModified",
}

func asObjects(properties []byte) []byte {
	var edits []wire.Edit
	for _, schema := range wire.Members(properties) {
		switch string(schema) {
		case "true":
			edits = append(edits, wire.Swap(schema, []byte(emptyObject)))
		case "false":
			edits = append(edits, wire.Swap(schema, []byte(`{"not":{}}`)))
		}
	}
	return wire.Patch(nil, properties, edits...)
}
