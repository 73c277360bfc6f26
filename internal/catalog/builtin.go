package catalog

import (
	_ "embed" // for the built-in list
	"encoding/json"
	"strings"
	"sync"
)

// Builtin names the list that ships with toolctl.
const Builtin = "built-in"

//go:embed builtin.json
var builtinJSON []byte

var builtinRecords = sync.OnceValue(func() []Record {
	var specs []struct {
		serverSpec
		Meta struct {
			Listing struct{ Category, Publisher, Caution string } `json:"toolctl/listing"`
		} `json:"_meta"`
	}
	if err := json.Unmarshal(builtinJSON, &specs); err != nil {
		panic("the built-in list is not valid JSON: " + err.Error())
	}
	records := make([]Record, len(specs))
	for i, spec := range specs {
		record, listing := newRecord(spec.serverSpec, Builtin), spec.Meta.Listing
		record.Category, record.Publisher, record.caution = listing.Category, listing.Publisher, listing.Caution
		records[i] = *record
	}
	return records
})

// findBuiltin takes an ID or a short name.
func findBuiltin(id string) *Record {
	for _, record := range builtinRecords() {
		if strings.EqualFold(record.ID, id) || strings.EqualFold(record.Name(), id) {
			return &record
		}
	}
	return nil
}
