package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/jobtest"
)

func TestTotalOrderBalancesSkewedKeysOfAnyMapper(t *testing.T) {
	const reducers = 5
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 30_000 {
		// Nine keys in ten share a long prefix and crowd at its low end. The values arrive in order.
		key := fmt.Sprintf("https://example.org/page/%09d", int(random.ExpFloat64()*random.ExpFloat64()*1e5))
		if i%10 == 0 {
			key = fmt.Sprintf("%c%033d", 'A'+random.IntN(58), i)
		}
		fmt.Fprintf(&text, "%s\t%06d\n", key, i)
	}
	input := jobtest.Input(t, text.String())
	keyOf := func(line string) string { return line[:strings.IndexByte(line, '\t')] }
	for flags, direction := range map[string]int{"": 1, "--mapper @inverse": 1, "--mapper rev": 1, "--sort-by -r": -1} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			run := func(more ...string) []string {
				return jobtest.Succeed(t, "hrun", slices.Concat(strings.Fields(flags), more, []string{input})...).Parts
			}
			parts := run("--total-order", "-r", fmt.Sprint(reducers), "--split-size", "200k")
			joined := strings.Join(parts, "")
			sorted := slices.IsSortedFunc(slices.Collect(strings.Lines(joined)), func(a, b string) int {
				return direction * strings.Compare(keyOf(a), keyOf(b))
			})
			if !sorted || len(joined) != text.Len() || joined != run("-r", "1")[0] {
				t.Error("the joined parts are not what one reducer gives, in order")
			}
			for i, part := range parts {
				if share := float64(len(part)*reducers) / float64(len(joined)); share < 0.9 || share > 1.1 {
					t.Errorf("part %d has %.2f of an even share", i, share)
				}
			}
		})
	}
}
