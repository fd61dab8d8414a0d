package shuffle

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/hrun/hrun/internal/job"
)

const (
	// The maps of a job together give about this many samples for each reducer, within limits that
	// keep a small job accurate and the master of a large one small.
	samplesPerPartition = 200
	fewestSamples       = 4_000
	mostSamples         = 500_000
	longestSample       = 4 << 10
)

// A sampler cuts a sorted file into stretches of about equal weight, and picks a key from each with a chance in
// proportion to its weight. The choice is random, so that the errors of many maps cancel, but seeded by the keys.
type sampler struct {
	wanted int // from this many to twice as many are kept
	// truncate says that the start of a key can stand for it.
	truncate bool
	samples  []job.Sample
	current  job.Sample // whose Key is nil until one is picked
	stretch  int64
	total    int64
	random   uint64
}

func newSampler(c *Config) *sampler {
	all := min(max(samplesPerPartition*c.Partitions, fewestSamples), mostSamples)
	return &sampler{wanted: max(1, all/c.Maps), truncate: c.Order.Compare == nil && c.Order.Group == nil}
}

// picks is true for part out of whole calls.
func (s *sampler) picks(part, whole int64) bool {
	s.random = mix(s.random)
	chance, _ := bits.Mul64(s.random, uint64(whole))
	return chance < uint64(part)
}

func (s *sampler) add(key []byte, weight int64) {
	s.total += weight
	if weight >= s.stretch {
		s.endStretch() // a heavy key is weighed exactly
	}
	s.current.Weight += weight
	if (s.truncate || len(key) <= longestSample) && (s.current.Key == nil || s.picks(weight, s.current.Weight)) {
		if s.current.Key == nil {
			s.current.Key = []byte{}
		}
		s.current.Key = append(s.current.Key[:0], key[:min(len(key), longestSample)]...)
	}
	if s.current.Weight >= s.stretch {
		s.endStretch()
	}
}

func (s *sampler) endStretch() {
	if s.current.Key == nil {
		return
	}
	s.random += uint64(crc32.Checksum(s.current.Key, castagnoli))
	s.samples, s.current = append(s.samples, s.current), job.Sample{}
	for len(s.samples) > 2*s.wanted {
		s.stretch = max(s.stretch+s.stretch/2+1, s.total/int64(s.wanted))
		s.thin()
	}
}

// thin joins neighbours that together fit in a stretch.
func (s *sampler) thin() {
	kept := s.samples[:1]
	for _, sample := range s.samples[1:] {
		last := &kept[len(kept)-1]
		if last.Weight+sample.Weight > s.stretch {
			kept = append(kept, sample)
			continue
		}
		if last.Weight += sample.Weight; s.picks(sample.Weight, last.Weight) {
			last.Key = sample.Key
		}
	}
	s.samples = kept
}

func (s *sampler) finish() []job.Sample {
	s.endStretch()
	return s.samples
}

// Boundaries chooses the key at which each reducer after the first starts, so that their shares are even and no
// group is split. There are fewer if there are too few groups. The order of the samples does not matter.
func Boundaries(config Config, samples []job.Sample) [][]byte {
	c := config.withDefaults()
	groups := joinGroups(c, samples)
	left := capWeights(groups, c.Partitions)
	var boundaries [][]byte
	var share int64 // of the current reducer
	for i, group := range groups {
		reducers := c.Partitions - len(boundaries)
		overshoots := share+group.Weight/2 >= left/int64(reducers)
		if i > 0 && reducers > 1 && (overshoots || len(groups)-i < reducers) {
			boundaries = append(boundaries, group.Key)
			left, share = left-share, 0
		}
		share += group.Weight
	}
	return boundaries
}

// joinGroups returns one sample for each group, in order.
func joinGroups(c *Config, samples []job.Sample) []job.Sample {
	samples = slices.Clone(samples)
	slices.SortFunc(samples, func(a, b job.Sample) int {
		return cmp.Or(c.Order.Cmp(a.Key, b.Key), bytes.Compare(a.Key, b.Key))
	})
	groups := samples[:0]
	for _, sample := range samples {
		if n := len(groups); n > 0 && c.Order.SameGroup(groups[n-1].Key, sample.Key) {
			groups[n-1].Weight += sample.Weight
		} else {
			groups = append(groups, sample)
		}
	}
	return groups
}

// capWeights lets a group that fills a reducer by itself count as just one share, so that the rest are spread
// over the other reducers. It returns the new total.
func capWeights(groups []job.Sample, reducers int) (total int64) {
	weights := make([]int64, len(groups))
	for i, group := range groups {
		weights[i] = group.Weight
		total += group.Weight
	}
	slices.Sort(weights)
	for i := len(weights) - 1; i > 0 && reducers > 1 && weights[i] > total/int64(reducers); i-- {
		total -= weights[i]
		reducers--
	}
	share := max(1, total/int64(reducers))
	total = 0
	for i := range groups {
		groups[i].Weight = min(groups[i].Weight, share)
		total += groups[i].Weight
	}
	return total
}
