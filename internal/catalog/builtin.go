package catalog

import (
	_ "embed" // for the built-in list
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Builtin names the list that ships with toolctl.
const Builtin = "built-in"

//go:embed builtin.json
var builtinJSON string

var builtinRecords = sync.OnceValue(func() []Record {
	var specs []struct {
		serverSpec
		Meta struct {
			Listing struct{ Category, Publisher, Caution string } `json:"toolctl/listing"`
		} `json:"_meta"`
	}
	text := builtinJSON
	if runtime.GOOS == "windows" {
		text = strings.ReplaceAll(text, "${env:HOME}", "${env:USERPROFILE}")
	}
	if err := json.Unmarshal([]byte(text), &specs); err != nil {
		panic("the built-in list is not valid JSON: " + err.Error())
	}
	records := make([]Record, len(specs))
	for i, spec := range specs {
		record, listing := newRecord(func() serverSpec { return spec.serverSpec }, Builtin), spec.Meta.Listing
		record.Category, record.Publisher, record.caution = listing.Category, listing.Publisher, listing.Caution
		records[i] = *record
	}
	return records
})

// SearchBuiltin is the part of a search that needs no network. It is never nil.
func SearchBuiltin(term string) []Record {
	words := strings.Fields(strings.ToLower(term))
	return slices.DeleteFunc(slices.Clone(builtinRecords()), func(r Record) bool { return !r.matches(words) })
}

// findBuiltin takes an ID or a short name.
func findBuiltin(id string) *Record {
	for _, record := range builtinRecords() {
		if strings.EqualFold(record.ID, id) || strings.EqualFold(record.Name(), id) {
			return &record
		}
	}
	return nil
}
