package mux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"toolctl/internal/rpc"
	"toolctl/registry"
)

const (
	// maxName is the 64 characters that providers accept, less the longest prefix that an agent adds.
	maxName = 64 - len("mcp__toolctl__")
	// noticeDelay gathers changes that come together into one notice.
	noticeDelay = 30 * time.Millisecond
)

// table is what clients are shown, and the way back from it. It is replaced, and never changed.
type table struct {
	// items are the lists' elements, and routes is keyed by their names, URIs or templates.
	items  [len(kinds)][][]byte
	routes [len(kinds)]map[string]route
	// digests tell whether a list differs from the one that a client has.
	digests      [len(kinds)]uint64
	patterns     []pattern
	instructions string
	// readOnly is filled only with Search.
	readOnly map[origin]bool
}

type route struct {
	server *server
	// name is the server's own.
	name string
	// standsFor is the method behind one of the resource tools.
	standsFor string
}

type claim struct {
	kind kind
	name string
}

type origin struct{ server, name string }

// current needs the lock.
func (m *Mux) current() *table {
	if m.table != nil {
		return m.table
	}
	t := &table{readOnly: map[origin]bool{}}
	for k := range t.routes {
		t.routes[k] = map[string]route{}
	}
	var instructions []string
	// The LSP tools come first, since no server may take their names.
	for _, s := range slices.SortedFunc(maps.Values(m.servers), func(a, b *server) int {
		return cmp.Or(cmp.Compare(a.entry.Kind, b.entry.Kind), cmp.Compare(a.entry.Name, b.entry.Name))
	}) {
		if s.lists == nil {
			continue
		}
		t.addServer(s)
		switch said := s.lists.Instructions; {
		case said == "" || s.isStopped():
		case s.entry.Kind == registry.LSP:
			instructions = append(instructions, "# The tools named lsp_*\n\n"+said)
		default:
			instructions = append(instructions, fmt.Sprintf("# Server %s, whose tools are named %[1]s_*\n\n%s", s.entry.Name, said))
		}
	}
	t.instructions = strings.Join(instructions, "\n\n")
	for k, items := range t.items {
		var digest maphash.Hash
		digest.SetSeed(m.seed)
		for _, item := range items {
			_, _ = digest.Write(item) // It cannot fail.
		}
		t.digests[k] = digest.Sum64()
	}
	m.table = t
	return t
}

func (t *table) addServer(s *server) {
	for k, items := range itemsOf(s.lists) {
		for _, item := range *items {
			t.add(kind(k), item, route{server: s})
		}
	}
	if !s.mux.options.ResourceTools {
		return
	}
	for _, tool := range resourceTools {
		if s.declares(tool.capability) {
			t.add(tools, tool.definition(s.entry.Name), route{server: s, standsFor: tool.method})
		}
	}
}

// add routes to hidden items too, so that a call to one is refused with the reason.
func (t *table) add(k kind, item []byte, r route) {
	s, raw := r.server, rpc.Get(item, kinds[k].identity)
	r.name, _ = rpc.Text(raw)
	shown := r.name
	if k == tools || k == prompts {
		shown = s.mux.nameFor(k, s.entry, r.name)
		item = rpc.Patch(nil, item, rpc.Swap(raw, []byte(`"`+shown+`"`)))
	}
	if other, isTaken := t.routes[k][shown]; isTaken && !other.server.isStopped() {
		return
	}
	t.routes[k][shown] = r
	if s.isStopped() || k == tools && !s.entry.Offers(r.name) {
		return
	}
	t.items[k] = append(t.items[k], item)
	if k == tools && s.mux.options.Search {
		t.readOnly[origin{s.entry.Name, r.name}] = string(rpc.Get(item, "annotations", "readOnlyHint")) == "true"
	}
	if k == templates {
		t.patterns = append(t.patterns, newPattern(shown, s))
	}
}

// nameFor returns SERVER_NAME. A name that has to be altered ends in a hash of what it stands for.
func (m *Mux) nameFor(k kind, entry *registry.Entry, name string) string {
	whole, meant := entry.Name+"_"+name, origin{entry.Name, name}
	if entry.Kind == registry.LSP {
		whole = name
	}
	legal := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, whole)
	for shown, attempt := legal, 0; ; attempt++ {
		if attempt > 0 || legal == whole && len(whole) <= maxName {
			if holder, isTaken := m.claims[claim{k, shown}]; !isTaken || holder == meant {
				m.claims[claim{k, shown}] = meant
				return shown
			}
		}
		hash := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d", entry.Name, name, attempt))
		shown = fmt.Sprintf("%.*s_%x", maxName-7, legal, hash[:3])
	}
}

// changed has the table rebuilt, and the clients told soon. It needs the lock.
func (m *Mux) changed() {
	m.table = nil
	m.announceSoon()
}

// announceSoon waits for the first lists, before which no client has one. It needs the lock.
func (m *Mux) announceSoon() {
	if m.notice == nil && len(m.clients) > 0 && m.isListed() {
		m.notice = time.AfterFunc(noticeDelay, m.announce)
	}
}

// announce tells each client of the lists that differ from those it has read.
func (m *Mux) announce() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notice = nil
	for c := range m.clients {
		changed := map[string]bool{}
		for k, seen := range c.seen {
			if now := m.current().digests[k]; seen != now {
				c.seen[k], changed[kinds[k].capability] = now, true
			}
		}
		for capability := range changed {
			go c.emit(rpc.Request(nil, "notifications/"+capability+"/list_changed", nil))
		}
	}
}
