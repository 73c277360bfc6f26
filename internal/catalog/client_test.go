package catalog

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"toolctl/internal/catalog/catalogtest"
)

// serve starts a registry whose handler can be swapped.
func serve(t *testing.T, handler http.Handler) (*Client, func(http.Handler)) {
	t.Helper()
	var current atomic.Pointer[http.Handler]
	current.Store(&handler)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	return &Client{Sources: []Source{{"team", server.URL}}, CacheDir: t.TempDir()}, func(next http.Handler) { current.Store(&next) }
}

func fixed(body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
}

func notesAt(version, status string) json.RawMessage {
	return rawRecord("com.example/notes", version, status, `"description":"a\u001b[2J\nb"`)
}

func wantSearch(t *testing.T, client *Client, term string, count int, note string) []Record {
	t.Helper()
	records, notes, err := client.Search(t.Context(), term)
	if err != nil || len(records) != count || (note == "") != (len(notes) == 0) || !strings.Contains(fmt.Sprint(notes), note) {
		t.Fatalf("%q: got %d records, %v, %v; want %d, %q", term, len(records), notes, err, count, note)
	}
	return records
}

func TestSearchPages(t *testing.T) {
	var records []json.RawMessage
	for i := range pageSize*maxPages + 1 {
		records = append(records, rawRecord(fmt.Sprintf("com.example/zq%d-%d", i/250, i), "1", "active", npm("")))
	}
	client, swap := serve(t, catalogtest.Handler(records...))
	wantSearch(t, client, "ZQ1", 250, "")
	wantSearch(t, client, "zq", pageSize*maxPages, "narrow the search")
	wantSearch(t, client, "", len(builtinRecords())+pageSize, "narrow the search")
	swap(fixed(`{"servers":[7,` + string(notesAt("1", "active")) + `],"metadata":{"nextCursor":"same"}}`))
	wantSearch(t, client, "example notes", 1, "")
	unpaged, _ := json.Marshal(map[string]any{"servers": records})
	swap(fixed(string(unpaged)))
	wantSearch(t, client, "example/zq", pageSize*maxPages, "narrow the search")
	swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cursor := r.FormValue("cursor") + "x"
		fmt.Fprintf(w, `{"servers":[%s],"metadata":{"nextCursor":%q}}%s`, records[len(cursor)], cursor, strings.Repeat(" ", maxResponseBytes*2/5))
	}))
	wantSearch(t, client, "com.example/zq", 2, "narrow the search")
}

func TestSearchFallsBackOnTheCache(t *testing.T) {
	client, swap := serve(t, catalogtest.Handler(notesAt("1.0.0", "active"), notesAt("2.0.0", "active")))
	if got := wantSearch(t, client, "notes", 1, "")[0]; got.Version != "2.0.0" || got.Description != "a[2J b" {
		t.Errorf("got %+v", got)
	}
	for _, broken := range []http.Handler{http.NotFoundHandler(), fixed("<html>"), fixed("{}"), fixed(strings.Repeat(" ", maxResponseBytes+1))} {
		swap(broken)
		wantSearch(t, client, "notes", 1, "")
		wantSearch(t, client, "example/", 1, "using the cache")
	}
	if record, notes, err := client.Get(t.Context(), "com.example/notes", "", ""); err != nil || record.Version != "2.0.0" || len(notes) != 1 {
		t.Errorf("got %v, %v, %v", record, notes, err)
	}
	client.CacheDir = ""
	wantSearch(t, client, "memory", 1, "nothing from it")
}

func TestADeletionIsSeenAndRemembered(t *testing.T) {
	for _, after := range []http.Handler{catalogtest.Handler(notesAt("1", "deleted")), catalogtest.Handler()} {
		client, swap := serve(t, catalogtest.Handler(notesAt("1", "active")))
		wantSearch(t, client, "notes", 1, "")
		for _, handler := range []http.Handler{after, fixed("")} {
			swap(handler)
			if record, _, err := client.Get(t.Context(), "com.example/notes", "", ""); err == nil && record.Status != StatusDeleted {
				t.Errorf("got %+v", record)
			}
		}
	}
}

func TestGet(t *testing.T) {
	memory := findBuiltin("memory").ID
	client, _ := serve(t, catalogtest.Handler(notesAt("1", "active"), notesAt("2", "active"), rawRecord(memory, "9", "active", npm(""))))
	check := func(id, version, catalog, want string) {
		t.Helper()
		record, _, err := client.Get(t.Context(), id, version, catalog)
		got := fmt.Sprint(err)
		if err == nil {
			got = record.Catalog + " " + record.Version
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
	check("memory", "", "", Builtin)
	check(memory, "", "", Builtin)
	check(memory, "", "team", "team 9")
	check("com.example/notes", "1", "", "team 1")
	check("com.example/notes", "", "", "team 2")
	check("com.example/notes", "3", "", `version "3"`)
	check("com.example/notes", "", "teem", `did you mean "team"`)
	check("memroy", "", "", `did you mean "memory"`)
	check("notes", "", "", `did you mean "com.example/notes"`)
	client.Sources = append(client.Sources, Source{Builtin, client.Sources[0].URL}, Source{"other", client.Sources[0].URL})
	check("com.example/notes", "", "", "(team, other)")
}

func TestNewer(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"1.10.0", "1.9.0"}: true, {"1.9.0", "1.10.0"}: false, {"1.0.0-rc.1", "1.0.0"}: false,
		{"v1.0.0", "1.0.0"}: false, {"june", "may"}: true, {"may", "may"}: false,
	} {
		if Newer(pair[0], pair[1]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestUnmarkedCredentialIsAskedAsASecret(t *testing.T) {
	for name, want := range map[string]bool{"GITHUB_PAT": true, "OPENAI_KEY": true, "DB_PASS": true, "NOTES_TOKEN": true, "TOKEN_FILE": false, "MODE": false} {
		offer, err := notesRecord(t, npm(`,"environmentVariables":[{"name":"`+name+`"}]`)).Offer("")
		if err != nil || offer.Inputs[0].Secret != want {
			t.Errorf("%s: got %+v, %v", name, offer, err)
		}
	}
}
