package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxPages and maxItems stop a server that invents a new cursor for ever.
const (
	maxPages = 10_000
	maxItems = 100_000
)

// Capabilities returns what the server advertises, and is never nil.
func (s *Session) Capabilities() *mcp.ServerCapabilities {
	if capabilities := s.Client.InitializeResult().Capabilities; capabilities != nil {
		return capabilities
	}
	return &mcp.ServerCapabilities{}
}

// Tools lists every page of tools. Its error is a *plugins.Fault.
func (s *Session) Tools(ctx context.Context) ([]*mcp.Tool, error) {
	return collect(s, func(cursor string) ([]*mcp.Tool, string, error) {
		page, err := s.Client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Tools, page.NextCursor, nil
	})
}

// Prompts lists every page of prompts. Its error is a *plugins.Fault.
func (s *Session) Prompts(ctx context.Context) ([]*mcp.Prompt, error) {
	return collect(s, func(cursor string) ([]*mcp.Prompt, string, error) {
		page, err := s.Client.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Prompts, page.NextCursor, nil
	})
}

// Resources lists every page of resources. Its error is a *plugins.Fault.
func (s *Session) Resources(ctx context.Context) ([]*mcp.Resource, error) {
	return collect(s, func(cursor string) ([]*mcp.Resource, string, error) {
		page, err := s.Client.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Resources, page.NextCursor, nil
	})
}

func collect[T any](s *Session, fetch func(cursor string) (items []*T, next string, err error)) ([]*T, error) {
	var all []*T
	seen := map[string]bool{}
	for cursor := ""; ; {
		items, next, err := fetch(cursor)
		all = append(all, items...)
		switch {
		case err != nil:
		case slices.Contains(items, nil):
			err = errors.New("the list holds a null")
		case next == "":
			return all, nil
		case seen[next]:
			err = errors.New("the server repeats a page cursor, so its list never ends")
		case len(seen) >= maxPages || len(all) > maxItems:
			err = fmt.Errorf("the list goes on past %d pages or %d items", maxPages, maxItems)
		}
		if err != nil {
			return nil, s.Explain(err)
		}
		seen[next], cursor = true, next
	}
}
