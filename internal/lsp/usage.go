package lsp

import (
	"context"
	"slices"
	"sync"
)

// Usage collects the profiles that were asked under a context.
type Usage struct {
	mu       sync.Mutex
	profiles []string
}

type usageKey struct{}

// WithUsage returns a context whose queries are noted.
func WithUsage(ctx context.Context) (context.Context, *Usage) {
	usage := &Usage{}
	return context.WithValue(ctx, usageKey{}, usage), usage
}

// Profiles returns their names, sorted.
func (u *Usage) Profiles() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(u.profiles)))
}

func noteUsage(ctx context.Context, profile string) {
	if usage, ok := ctx.Value(usageKey{}).(*Usage); ok {
		usage.mu.Lock()
		defer usage.mu.Unlock()
		usage.profiles = append(usage.profiles, profile)
	}
}
