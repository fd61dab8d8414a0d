package builtin

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

// blockSource has only the fast way of reading.
type blockSource struct {
	record.Reader
	block []byte
	times int
}

func (s *blockSource) Lines() (format.LineBlocks, bool) { return s, true }

func (s *blockSource) NextBlock() ([]byte, error) {
	if s.times--; s.times < 0 {
		return nil, io.EOF
	}
	return s.block, nil
}

// tallySink has only the fast way of writing.
type tallySink struct {
	record.Writer
	words int
}

func (s *tallySink) Tally(keys [][]byte) error {
	s.words += len(keys)
	return nil
}

var prose = []byte(strings.Repeat("the heron  counts\n\n\tpebbles under the bridge\n", 100))

func TestTokenCountReadsBlocks(t *testing.T) {
	got, err := run(t, nil, program.Mapper, "@tokencount", &blockSource{block: prose, times: 2})
	expect(t, got, err, slices.Repeat([]string{"the|1", "heron|1", "counts|1", "pebbles|1", "under|1", "the|1", "bridge|1"}, 200)...)
}

func TestTokenCountSplitsAnyBytesAtBlanksAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 20 * window {
		text := make([]byte, size)
		for i := range text {
			text[i] = []byte{byte(random.Uint32()), byte(random.IntN(' ' + 2)), ' '}[random.IntN(1+size%3)]
		}
		var want []string
		for word := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return strings.ContainsRune(" \t\n\r\f", r) }) {
			want = append(want, word+"|1")
		}
		got, err := run(t, nil, program.Mapper, "@tokencount", &blockSource{block: text, times: 1})
		expect(t, got, err, want...)
	}
}

func TestCountingAllocatesNothingPerRecord(t *testing.T) {
	const blocks = 1000
	out := &tallySink{}
	allocations := testing.AllocsPerRun(1, func() {
		out.words = 0
		if err := runInto(t, &job.Spec{}, program.Mapper, "@tokencount", &blockSource{block: prose, times: blocks}, out); err != nil {
			t.Fatal(err)
		}
	})
	if out.words != 700*blocks || allocations > blocks/10 {
		t.Errorf("%v allocations for %d words", allocations, out.words)
	}

	state, one := make([]byte, 0, 20), &pairs("k\t1").records[0]
	if n := testing.AllocsPerRun(100, func() { state, _ = sumFolder{}.Fold(state, one) }); n > 0 || string(state) != "101" {
		t.Errorf("%v allocations for each fold, up to %s", n, state)
	}
}

func BenchmarkTokenCount(b *testing.B) {
	const blocks = 1000
	b.SetBytes(int64(len(prose)) * blocks)
	for b.Loop() {
		if err := runInto(b, &job.Spec{}, program.Mapper, "@tokencount", &blockSource{block: prose, times: blocks}, &tallySink{}); err != nil {
			b.Fatal(err)
		}
	}
}
