// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that is closest to word, and whether it is close enough to be a slip.
func Nearest(word string, known []string) (nearest string, isClose bool) {
	const longestWord = 128 // distance is quadratic
	word = strings.ToLower(word[:min(len(word), longestWord)])
	best := 0
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) > 2 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			distance = min(distance, 2)
		}
		if nearest == "" || distance < best {
			nearest, best = candidate, distance
		}
	}
	return nearest, nearest != "" && best <= max(2, len(word)/3) && best < max(len(word), len(nearest))
}

// Hint is the next step after an unknown word: a question if a known word is close, else otherwise.
func Hint(word string, known []string, otherwise string) string {
	if nearest, isClose := Nearest(word, known); isClose {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}
