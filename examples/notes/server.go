package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type note struct {
	Title string `json:"title" jsonschema:"the note's name"`
	Text  string `json:"text" jsonschema:"the note's content"`
}

type title struct {
	Title string `json:"title" jsonschema:"the note's name"`
}

type query struct {
	Query string `json:"query,omitempty" jsonschema:"text to look for in titles and content; absent: every note"`
}

type notebook struct {
	mu    sync.Mutex
	notes map[string]string
}

func newServer(token string) (*mcp.Server, error) {
	if token == "" {
		return nil, errors.New("NOTES_TOKEN is not set; any value will do")
	}
	book := &notebook{notes: map[string]string{}}
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)

	mcp.AddTool(server, &mcp.Tool{Name: "add_note", Description: "Save a note under a new title."}, book.add)
	mcp.AddTool(server, &mcp.Tool{Name: "search_notes", Description: "Find notes by title or content.", Annotations: readOnly}, book.search)
	mcp.AddTool(server, &mcp.Tool{Name: "delete_note", Description: "Delete a note."}, book.delete)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami", Description: "Show the start of the SHA-256 of this server's token.", Annotations: readOnly},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			sum := sha256.Sum256([]byte(token))
			return text(fmt.Sprintf("token sha256:%x", sum[:4])), nil, nil
		})
	server.AddResource(&mcp.Resource{URI: "notes://all", Name: "all", Description: "Every note.", MIMEType: "text/markdown"}, book.readAll)
	server.AddPrompt(&mcp.Prompt{
		Name:        "summarize",
		Description: "Ask for a summary of the notes.",
		Arguments:   []*mcp.PromptArgument{{Name: "topic", Description: "use only the notes that mention this"}},
	}, book.summarize)
	return server, nil
}

func (b *notebook) add(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if strings.TrimSpace(in.Title) == "" {
		return nil, nil, errors.New("a note needs a title")
	}
	if _, taken := b.notes[in.Title]; taken {
		return nil, nil, fmt.Errorf("note %q exists; delete it or choose another title", in.Title)
	}
	b.notes[in.Title] = in.Text
	return text(fmt.Sprintf("saved %q", in.Title)), nil, nil
}

func (b *notebook) search(_ context.Context, _ *mcp.CallToolRequest, in query) (*mcp.CallToolResult, any, error) {
	return text(b.markdown(in.Query)), nil, nil
}

func (b *notebook) delete(_ context.Context, _ *mcp.CallToolRequest, in title) (*mcp.CallToolResult, any, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, found := b.notes[in.Title]; !found {
		return nil, nil, fmt.Errorf("no note is titled %q", in.Title)
	}
	delete(b.notes, in.Title)
	return text(fmt.Sprintf("deleted %q", in.Title)), nil, nil
}

func (b *notebook) readAll(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	contents := &mcp.ResourceContents{URI: request.Params.URI, MIMEType: "text/markdown", Text: b.markdown("")}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

func (b *notebook) summarize(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: "Summarize these notes.\n\n" + b.markdown(request.Params.Arguments["topic"])}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

// markdown lists, by title, the notes that contain needle in any letter case.
func (b *notebook) markdown(needle string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var sections []string
	for _, name := range slices.Sorted(maps.Keys(b.notes)) {
		section := name + "\n" + b.notes[name]
		if strings.Contains(strings.ToLower(section), strings.ToLower(needle)) {
			sections = append(sections, "# "+section)
		}
	}
	if len(sections) == 0 {
		return "no notes"
	}
	return strings.Join(sections, "\n\n")
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}
