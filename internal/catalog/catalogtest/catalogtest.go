// Package catalogtest owns an MCP registry for tests.
package catalogtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type record struct {
	Server struct{ Name, Version string }
	Meta   struct {
		Official struct{ Status string } `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
	raw      json.RawMessage
	isLatest bool
}

func (r record) isVisible(request *http.Request, version string) bool {
	return (r.Meta.Official.Status != "deleted" || request.FormValue("include_deleted") == "true") &&
		(version == "" || version == r.Server.Version || version == "latest" && r.isLatest)
}

// Handler serves full registry records, each {"server": …, "_meta": …}. The last one of a name is its latest
// version. Like the public registry it searches names only, pages, hides deleted records and refuses short terms.
func Handler(records ...json.RawMessage) http.Handler {
	all, seen := make([]record, len(records)), map[string]bool{}
	for i, raw := range slices.Backward(records) {
		_ = json.Unmarshal(raw, &all[i]) // a malformed record is served as it is
		all[i].raw, all[i].isLatest = raw, !seen[all[i].Server.Name]
		seen[all[i].Server.Name] = true
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v0.1/servers", func(w http.ResponseWriter, request *http.Request) { list(w, request, all) })
	mux.HandleFunc("GET /v0.1/servers/{name}/versions/{version}", func(w http.ResponseWriter, request *http.Request) {
		for _, r := range all {
			if r.Server.Name == request.PathValue("name") && r.isVisible(request, request.PathValue("version")) {
				reply(w, r.raw)
				return
			}
		}
		http.NotFound(w, request)
	})
	return mux
}

func list(w http.ResponseWriter, request *http.Request, all []record) {
	term := strings.ToLower(request.FormValue("search"))
	limit, err := strconv.Atoi(request.FormValue("limit"))
	if err != nil {
		limit = 30
	}
	if term != "" && len(term) < 3 || limit < 1 || limit > 100 {
		http.Error(w, "validation failed", http.StatusUnprocessableEntity)
		return
	}
	start, _ := strconv.Atoi(request.FormValue("cursor"))
	page, metadata := []json.RawMessage{}, map[string]any{}
	for i, r := range all {
		if i < start || !r.isVisible(request, request.FormValue("version")) || !strings.Contains(strings.ToLower(r.Server.Name), term) {
			continue
		}
		if len(page) == limit {
			metadata["nextCursor"] = strconv.Itoa(i)
			break
		}
		page = append(page, r.raw)
	}
	metadata["count"] = len(page)
	reply(w, map[string]any{"servers": page, "metadata": metadata})
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client sees a failed write
}
