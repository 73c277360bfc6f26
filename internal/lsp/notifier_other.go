//go:build !linux

package lsp

import "io/fs"

// notifier watches nothing here, so every call compares the tree with the disk.
type notifier struct{}

func newNotifier(string) *notifier { return nil }

func (*notifier) watch(string) bool              { return false }
func (*notifier) watchPart(_, _ string) bool     { return false }
func (*notifier) unwatch(string)                 {}
func (*notifier) drain() (map[string]bool, bool) { return nil, true }
func (*notifier) close()                         {}

func changeTime(fs.FileInfo) int64 { return 0 }
