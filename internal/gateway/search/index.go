package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/tidwall/gjson"
)

const (
	// saturation and lengthBias are BM25's k1 and b, at their usual values.
	saturation = 1.2
	lengthBias = 0.75
	// nameWeight is how many times a word of a tool's name counts.
	nameWeight = 2
	// maxWord keeps the likes of encoded data away from the stemmer.
	maxWord = 64
)

// index ranks tool definitions by BM25. It does not change once it is built.
type index struct {
	tools    [][]byte
	byName   map[string]int
	postings map[string][]posting
	lengths  []int
	average  float64
}

type posting struct{ tool, count int32 }

func newIndex(tools [][]byte) *index {
	x := &index{tools: tools, byName: map[string]int{}, postings: map[string][]posting{}, lengths: make([]int, len(tools))}
	stems, total := stemmer{}, 0
	for at, raw := range tools {
		add := func(text string, weight int) {
			for _, term := range stems.terms(text) {
				list := x.postings[term]
				if len(list) == 0 || list[len(list)-1].tool != int32(at) {
					list = append(list, posting{tool: int32(at)})
					x.postings[term] = list
				}
				list[len(list)-1].count += int32(weight)
				x.lengths[at] += weight
			}
		}
		tool := gjson.ParseBytes(raw)
		name := tool.Get("name").Str
		x.byName[name] = at
		add(name, nameWeight)
		add(cmp.Or(tool.Get("title").Str, tool.Get("annotations.title").Str), 1)
		add(tool.Get("description").Str, 1)
		for parameter := range tool.Get("inputSchema.properties").ForEach {
			add(parameter.Str, 1)
		}
		total += x.lengths[at]
	}
	x.average = float64(total) / float64(max(len(tools), 1))
	return x
}

// search returns the best definitions first. Ties keep the list's order, and a tool's exact name always wins.
func (x *index) search(query string, limit int) [][]byte {
	scores := make([]float64, len(x.tools))
	terms := stemmer{}.terms(query)
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		list := x.postings[term]
		rarity := math.Log(1 + (float64(len(x.tools)-len(list))+0.5)/(float64(len(list))+0.5))
		for _, p := range list {
			count, length := float64(p.count), float64(x.lengths[p.tool])/x.average
			scores[p.tool] += rarity * count * (saturation + 1) / (count + saturation*(1-lengthBias+lengthBias*length))
		}
	}
	if at, found := x.byName[strings.TrimSpace(query)]; found {
		scores[at] = math.Inf(1)
	}
	var hits []int
	for at, score := range scores {
		if score > 0 {
			hits = append(hits, at)
		}
	}
	slices.SortFunc(hits, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	best := make([][]byte, min(limit, len(hits)))
	for rank := range best {
		best[rank] = x.tools[hits[rank]]
	}
	return best
}

// stemmer remembers each word's term, since tools repeat their words.
type stemmer map[string]string

// terms returns the stems of a text's words. An identifier gives its parts and itself, so github finds GitHub.
func (s stemmer) terms(text string) []string {
	var terms []string
	add := func(word string) {
		term, known := s[word]
		if !known {
			term = stem(strings.ToLower(word))
			s[word] = term
		}
		if term != "" {
			terms = append(terms, term)
		}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		parts := split(word)
		for _, part := range parts {
			add(part)
		}
		if len(parts) != 1 {
			add(word)
		}
	}
	return terms
}

// split cuts getHTTPStatus into get, HTTP and Status, and scripts that have no spaces into characters.
func split(word string) []string {
	var parts []string
	letters, start := []rune(word), 0
	for at := 1; at < len(letters); at++ {
		before, here, rest := letters[at-1], letters[at], letters[at+1:]
		// The s of URLs starts no word.
		startsWord := len(rest) > 0 && unicode.IsLower(rest[0]) && (len(rest) > 1 || rest[0] != 's')
		if unicode.IsUpper(here) && (!unicode.IsUpper(before) || startsWord) || isUnspaced(before) || isUnspaced(here) {
			parts, start = append(parts, string(letters[start:at])), at
		}
	}
	return append(parts, string(letters[start:]))
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// stem returns nothing for a word that says nothing about a tool.
func stem(word string) string {
	switch word {
	case "a", "an", "and", "are", "as", "at", "be", "by", "do", "does", "for", "from", "has", "have", "how", "i", "in", "is", "it",
		"me", "my", "of", "on", "or", "our", "s", "that", "the", "these", "this", "to", "was", "we", "what", "when", "which", "with":
		return ""
	}
	if len(word) > maxWord {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
