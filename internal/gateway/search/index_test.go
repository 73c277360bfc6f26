package search

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolctl/internal/rpc"
	"toolctl/internal/toolcache"
)

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// realTools returns the captured definitions under the names that the gateway gives them.
func realTools(t testing.TB) (tools [][]byte, servers []string) {
	for line := range strings.Lines(readFile(t, "tools.jsonl")) {
		server, tool := gjson.Get(line, "server").Str, gjson.Get(line, "tool")
		tools = append(tools, rpc.With([]byte(tool.Raw), "name", rpc.Quote(server+"_"+tool.Get("name").Str)))
		servers = append(servers, server)
	}
	return tools, slices.Compact(servers)
}

func namesOf(tools [][]byte) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, gjson.GetBytes(tool, "name").Str)
	}
	return names
}

func TestRecall(t *testing.T) {
	tools, _ := realTools(t)
	x := newIndex(tools)
	for half, floor := range map[string]int{"tune": 33, "held-out": 32} {
		t.Run(half, func(t *testing.T) {
			var asked, first, top, size int
			for line := range strings.Lines(readFile(t, "queries.tsv")) {
				fields := strings.Split(line, "\t")
				if fields[0] != half {
					continue
				}
				wanted := strings.Fields(fields[2])
				for _, name := range wanted {
					if _, exists := x.byName[name]; !exists {
						t.Errorf("the label %s is no tool", name)
					}
				}
				best := x.search(fields[1], 5)
				asked++
				size += len(rpc.Object("tools", rpc.Array(best)))
				switch rank := slices.IndexFunc(namesOf(best), func(name string) bool { return slices.Contains(wanted, name) }); {
				case rank < 0:
					t.Logf("missed %q", fields[1])
				case rank == 0:
					first++
					fallthrough
				default:
					top++
				}
			}
			t.Logf("of %d queries, %d in the top 5 and %d first; %d tokens an answer", asked, top, first, size/asked/toolcache.BytesPerToken)
			if top < floor {
				t.Errorf("%d in the top 5, want at least %d", top, floor)
			}
		})
	}
}

func TestSaving(t *testing.T) {
	tools, servers := realTools(t)
	own := Tools(servers)
	t.Log(Saving(tools, own))
	if before, after := toolcache.Tokens(tools), toolcache.Tokens(own); after*20 > before {
		t.Errorf("%d tokens in place of %d, want a twentieth at most", after, before)
	}
	if line := Saving(tools[:1], own); !strings.Contains(line, "saves nothing") {
		t.Errorf("for one tool: %s", line)
	}
}

func TestExactNameComesFirstAndUntouched(t *testing.T) {
	tools, _ := realTools(t)
	x := newIndex(tools)
	for at, name := range namesOf(tools) {
		if best := x.search(name, 1); len(best) != 1 || !bytes.Equal(best[0], tools[at]) {
			t.Errorf("%s found %v", name, namesOf(best))
		}
	}
}

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"list_open-issues.v2": "list open issu v2",
		"getHTTPPort":         "get http port gethttpport",
		"the URLs of GitHub":  "url git hub github",
		"Creating branches":   "creat branch",
		"读文件":                 "读 文 件 读文件",
		" \xff-":              "",
	} {
		if got := strings.Join(stemmer{}.terms(text), " "); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestEveryFieldIsSearched(t *testing.T) {
	x := newIndex([][]byte{
		[]byte(`{"name":"s_apple"}`), []byte(`{"name":"s_1","title":"Pear"}`), []byte(`{"name":"s_2","description":"Peels plums"}`),
		[]byte(`{"name":"s_3","inputSchema":{"properties":{"cherryCount":{}}}}`), []byte(`{"name":"s_4","annotations":{"title":"Fig"}}`), []byte(`7`),
	})
	for query, want := range map[string]string{"apples": "s_apple", "pear": "s_1", "plum": "s_2", "cherries": "s_3", "fig": "s_4", "melon": ""} {
		if got := strings.Join(namesOf(x.search(query, 5)), " "); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	captured, _ := realTools(b)
	for _, count := range []int{500, 5000} {
		tools := make([][]byte, count)
		for at := range tools {
			tool := captured[at%len(captured)]
			tools[at] = rpc.With(tool, "name", rpc.Quote(fmt.Sprintf("s%d%s", at/50, gjson.GetBytes(tool, "name").Str)))
		}
		b.Run(fmt.Sprint("build/", count), func(b *testing.B) {
			for b.Loop() {
				newIndex(tools)
			}
		})
		b.Run(fmt.Sprint("search/", count), func(b *testing.B) {
			x := newIndex(tools)
			for b.Loop() {
				x.search("create a new issue in the repository", 5)
			}
		})
	}
}
