package main

import (
	"encoding/json"
	"net/http/httptest"

	"github.com/rogpeppe/go-internal/testscript"

	"toolctl/internal/catalog/catalogtest"
)

func init() { scriptCommands["catalog"] = serveCatalog }

// catalog FILE... serves the records in place of the public registry.
func serveCatalog(ts *testscript.TestScript, _ bool, files []string) {
	var records []json.RawMessage
	for _, file := range files {
		records = append(records, json.RawMessage(ts.ReadFile(file)))
	}
	server := httptest.NewServer(catalogtest.Handler(records...))
	ts.Defer(server.Close)
	ts.Setenv("TOOLCTL_CATALOG_URL", server.URL)
}
