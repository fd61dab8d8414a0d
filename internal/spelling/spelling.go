// Package spelling finds what a mistyped word was meant to be.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the choice that is at most two slips from word, or "". Case does not count, and of
// equally close choices the first wins.
func Closest(word string, choices []string) string {
	closest, least := "", 3
	for _, choice := range choices {
		if max(len(word)-len(choice), len(choice)-len(word)) >= least {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if distance < least && distance <= len(choice)/2 {
			closest, least = choice, distance
		}
	}
	return closest
}
