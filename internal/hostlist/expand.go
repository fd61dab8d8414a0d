package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Brackets with a colon in them hold an IPv6 address.
var brackets = regexp.MustCompile(`\[[^\[\]:]*\]`)

// expand turns rack[1-2]n[08-10,15] into at most limit names.
func expand(pattern string, limit int) ([]string, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("longer than %d bytes, which is the limit", maxPattern)
	}
	at := brackets.FindStringIndex(pattern)
	if at == nil {
		return []string{pattern}, nil
	}
	numbers, err := expandNumbers(pattern[at[0]+1:at[1]-1], limit)
	if err != nil {
		return nil, err
	}
	endings, err := expand(pattern[at[1]:], limit/len(numbers))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, number := range numbers {
		for _, ending := range endings {
			names = append(names, pattern[:at[0]]+number+ending)
		}
	}
	return names, nil
}

// expandNumbers pads each number to the width of its range's first.
func expandNumbers(ranges string, limit int) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 63)
		last, lastErr := strconv.ParseUint(to, 10, 63)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("%.80q is not a number or a rising range such as 01-16", part)
		}
		if last-first >= uint64(limit-len(numbers)) {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
