package runtimetest

import "testing"

// These tests call right after each change: it must be in force by then, with no wait.

const (
	oldToken = `env = { TOKEN = "old" }`
	newToken = `env = { TOKEN = "new" }`
)

// connectAndCall connects to the cached server, and has it running.
func (h *home) connectAndCall(v view, token string) *session {
	h.t.Helper()
	h.fillCache()
	c := h.connect(v.args...)
	c.use(v.tool("work")).want("result.token", token)
	return c
}

func TestDisableAndEnableHoldFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", oldToken).tellToken()
		c := h.connectAndCall(v, "old")
		h.toolctl("disable", "s")
		c.use(v.tool("work")).fails()
		s.awaitExit()
		h.toolctl("enable", "s")
		c.use(v.tool("work")).succeeds()
	})
}

func TestRemoveHoldsFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", oldToken).tellToken()
		c := h.connectAndCall(v, "old")
		h.toolctl("remove", "s", "--yes")
		c.use(v.tool("work")).fails()
		s.awaitExit()
	})
}

func TestANewFilterHoldsFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", oldToken).tellToken()
		c := h.connectAndCall(v, "old")
		s.configure(oldToken, `deny_tools = ["work"]`)
		c.use(v.tool("work")).fails("deny_tools")
		c.use(v.tool("read")).succeeds()
		c.wantTools(v.tools("read"))
		s.configure(oldToken)
		c.use(v.tool("work")).succeeds()
	})
}

func TestANewSecretHoldsFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		h.storeSecret("first-value")
		h.addServer("s", withSecret).tellToken()
		c := h.connectAndCall(v, "first-value")
		h.storeSecret("later-value")
		c.use(v.tool("work")).want("result.token", "later-value")
	})
}

func TestAnEditByHandHoldsFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", oldToken).tellToken()
		c := h.connectAndCall(v, "old")
		s.configure(newToken)
		c.use(v.tool("work")).want("result.token", "new")

		// Some editors write in place, and this edit keeps the file's size too.
		s.settings = []string{oldToken}
		must(h.t, h.Write(registryFile, "version = 1\n"+s.definition()))
		c.use(v.tool("work")).want("result.token", "old")
	})
}

func TestABrokenRegistryLeavesTheLastGoodState(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addServer("s", oldToken, `deny_tools = ["read"]`).tellToken()
		c := h.connectAndCall(v, "old")
		h.writeRegistry("version = 1\n[mcp.s\n")
		c.use(v.tool("work")).want("result.token", "old")
		c.use(v.tool("read")).fails("deny_tools")
		s.wantStarts(1)
		s.configure(newToken)
		c.use(v.tool("read")).want("result.token", "new")
	})
}

// addProjectServer writes a toolctl.toml, not yet trusted, whose one server has the token "project".
func (h *home) addProjectServer(name string) *server {
	s := h.newServer("mcp", name).tellToken()
	s.settings = []string{`env = { TOKEN = "project" }`}
	must(h.t, h.Write("project/toolctl.toml", "version = 1\n"+s.definition()))
	return s
}

func TestRevokedTrustHoldsFromTheNextCall(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		s := h.addProjectServer("s")
		h.toolctl("trust", "--yes")
		c := h.connectAndCall(v, "project")
		h.toolctl("trust", "--revoke")
		c.use(v.tool("work")).fails()
		s.awaitExit()
		h.toolctl("trust", "--yes")
		c.use(v.tool("work")).succeeds()
	})
}

func TestATrustedProjectsDefinitionRunsAsShowSays(t *testing.T) {
	inBothViews(t, func(h *home, v view) {
		own := h.addServer("s", oldToken).tellToken()
		shared := h.addProjectServer("s")
		check := func(s *server, token string) {
			h.t.Helper()
			message{t: h.t, text: h.toolctl("show", "s", "--json")}.holds("@this", s.address)
			c := h.connect(v.args...)
			c.awaitTools(v.tools("work", "read"))
			c.use(v.tool("work")).want("result.token", token)
		}
		check(own, "old")
		shared.wantStarts(0)
		h.toolctl("trust", "--yes")
		check(shared, "project")
	})
}
