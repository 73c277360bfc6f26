//go:build interop

package doctor_test

import (
	"os"
	"testing"

	"toolctl/doctor"
	"toolctl/registry"
)

func TestRealServersAreReady(t *testing.T) {
	d := newDoctor(t)
	d.Preparer.Environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	d.Timeout = 4 * registry.DefaultStartupTimeout
	results := check(t, d,
		&registry.Entry{Name: "everything", Kind: registry.MCP, Command: "mcp-server-everything"},
		&registry.Entry{Name: "memory", Kind: registry.MCP, Command: "mcp-server-memory"},
		&registry.Entry{Name: "files", Kind: registry.MCP, Command: "mcp-server-filesystem", Args: []string{"${workspace}"}},
		&registry.Entry{Name: "no-folder", Kind: registry.MCP, Command: "mcp-server-filesystem", Args: []string{"${workspace}/gone"}},
	)
	for _, result := range results[:3] {
		if result.Status != doctor.Ready || result.Tools == 0 {
			t.Errorf("got %+v", result)
		}
	}
	if everything := results[0]; everything.Prompts == 0 || everything.Resources == 0 {
		t.Errorf("got %+v", everything)
	}
	if crash := results[3]; crash.ExitCode == nil || *crash.ExitCode != 1 || len(crash.Stderr) == 0 {
		t.Errorf("got %+v", crash)
	}
}
