package mux

import (
	"maps"
	"slices"
)

// ToolServers names the servers that offer a tool now, in alphabetical order.
func (m *Mux) ToolServers() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	offering := map[string]bool{}
	for _, r := range m.current().routes[tools] {
		if entry := r.server.entry; !offering[entry.Name] && !r.server.isStopped() && entry.Offers(r.name) {
			offering[entry.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(offering))
}

// marksReadOnly goes by the server's latest list. It takes the lock.
func (s *server) marksReadOnly(tool string) bool {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	return s.mux.current().readOnly[origin{s.entry.Name, tool}]
}
