package simulation

import (
	"flag"
	"testing"

	"github.com/hrun/hrun/internal/job"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 1000, "how many seeds to run")
)

func simulate(seed uint64, removed fences) (*world, error) {
	w := newWorld(seed, removed)
	err := w.run()
	for _, m := range w.masters {
		m.crash()
	}
	return w, err
}

func TestPromisesHoldWhateverFails(t *testing.T) {
	t.Parallel()
	ends, takeovers := map[job.State]uint64{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w, err := simulate(seed, fences{})
		if err != nil {
			t.Fatalf("%v\nrepeat it with -seed %d -seeds 1", err, seed)
		}
		ends[w.told[0].State]++
		takeovers += len(w.masters) - 1
	}
	t.Logf("%v after %d takeovers", ends, takeovers)
	if *seeds >= 100 && ends[job.Succeeded] < *seeds*3/4 {
		t.Errorf("too few jobs succeeded: %v", ends)
	}
}

func TestARemovedFenceIsCaught(t *testing.T) {
	for name, removed := range map[string]fences{
		"write-once outcome": {noWriteOnce: true},
		"terms":              {noTerms: true},
		"map checksums":      {noChecksums: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(1000) {
				if _, err := simulate(seed, removed); err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no seed broke a promise")
		})
	}
}
