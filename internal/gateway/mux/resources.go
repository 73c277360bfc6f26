package mux

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxMentions is how many URIs from results are remembered at least, and maxMentionSize how long each may be.
	maxMentions    = 4096
	maxMentionSize = 2048
)

// pattern is the literal text around a URI template's expressions. Whether a URI really fits is for the server to say.
type pattern struct {
	literals []string
	server   *server
}

func newPattern(template string, s *server) pattern {
	literals := strings.Split(template, "{")
	for i := 1; i < len(literals); i++ {
		_, literals[i], _ = strings.Cut(literals[i], "}")
	}
	return pattern{literals, s}
}

// fit is how much of the URI is the template's literal text, or -1 if it does not match.
func (p pattern) fit(uri string) (size int) {
	if !strings.HasPrefix(uri, p.literals[0]) || !strings.HasSuffix(uri, p.literals[len(p.literals)-1]) {
		return -1
	}
	for _, literal := range p.literals {
		var found bool
		if _, uri, found = strings.Cut(uri, literal); !found {
			return -1
		}
		size += len(literal)
	}
	return size
}

// mentions names the server whose result last held a URI. The older half is dropped when the newer is full.
type mentions struct{ newer, older map[string]string }

func (m *mentions) add(uri, server string) {
	if m.newer == nil || len(m.newer) >= maxMentions {
		m.newer, m.older = map[string]string{}, m.newer
	}
	m.newer[uri] = server
}

// urisIn finds the values of all members named uri. Inside a string the quotes would be escaped.
func urisIn(response []byte) (uris []string) {
	for found := true; found && len(uris) < maxMentions; {
		if _, response, found = bytes.Cut(response, []byte(`uri"`)); found {
			value, isMember := bytes.CutPrefix(bytes.TrimLeft(response[:min(len(response), maxMentionSize)], " \t"), []byte(":"))
			if uri := gjson.ParseBytes(value).Str; isMember && uri != "" {
				uris = append(uris, strings.Clone(uri))
			}
		}
	}
	return uris
}

// serverOf finds the server that has a resource or a template, or returns nil. It needs the lock.
func (m *Mux) serverOf(uri string) *server {
	t := m.current()
	for _, k := range []kind{resources, templates} {
		if r, found := t.routes[k][uri]; found {
			return r.server
		}
	}
	for _, names := range []map[string]string{m.mentions.newer, m.mentions.older} {
		if s := m.servers[names[uri]]; s != nil {
			return s
		}
	}
	var best *server
	size := -1
	for _, p := range t.patterns {
		if fit := p.fit(uri); fit > size {
			best, size = p.server, fit
		}
	}
	if best != nil || !m.isListed() {
		return best
	}
	// If only one server has resources, there is nothing to choose.
	for _, s := range m.servers {
		if s.declares("resources") {
			if best != nil {
				return nil
			}
			best = s
		}
	}
	return best
}
