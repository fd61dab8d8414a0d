package shuffle

import (
	"math/bits"
	"sync/atomic"

	"github.com/hrun/hrun/internal/order"
)

// A loserTree is the source that merges segments. Among equal keys, the earlier segment wins.
//
// Cursor i is leaf len(cursors)+i, and node n has the children 2n and 2n+1. Each node holds the loser of the
// match between the winners below it, so when the overall winner moves on, only its own path is played again.
type loserTree struct {
	config      *Config
	cursors     []cursor
	nodes       []player // the first is the winner
	started     bool
	makeSortKey order.SortKey
	compare     func(a, b []byte) int // set if there is no sort key for the order
	files       openFiles
	base        []byte // holds a cursor's last sort key while it moves on

	total    int64
	consumed atomic.Int64
}

// A player is a cursor, with the code of its key relative to the key that beat it.
type player struct {
	code, cursor uint64
}

// open starts to merge segments, sharing mem between them.
func (t *loserTree) open(segments []Segment, mem space) error {
	spare := max(0, int64(len(mem))-totalNeed(t.config, segments)) / int64(max(1, len(segments)))
	t.cursors, t.nodes, t.started = make([]cursor, len(segments)), make([]player, len(segments)), false
	t.total = 0
	t.consumed.Store(0)
	for i, s := range segments {
		c := &t.cursors[i]
		// Room for a whole number of blocks leaves little to carry over to the next read.
		blocks := 1 + min(spare, readAhead)/max(1, s.Largest)
		c.segment, c.buf = s, mem.take(int(min(s.Length, blocks*s.Largest)))
		if t.config.Compress {
			c.unpacked = mem.take(int(min(s.Largest, largestPacked)))
		}
		t.total += s.Length
	}
	if len(segments) == 0 {
		return nil
	}
	var err error
	t.nodes[0], err = t.play(1)
	return err
}

// play fills in the nodes under n, and returns the winner there.
func (t *loserTree) play(n int) (player, error) {
	if leaf := n - len(t.cursors); leaf >= 0 {
		t.cursors[leaf].partition = -1 // the base of the first codes
		code, err := t.advance(&t.cursors[leaf])
		return player{code, uint64(leaf)}, err
	}
	winner, err := t.play(2 * n)
	if err != nil {
		return player{}, err
	}
	loser, err := t.play(2*n + 1)
	if err != nil {
		return player{}, err
	}
	if loser.code == winner.code {
		winner.cursor = t.breakTie(&loser, winner.cursor)
	} else if loser.code < winner.code {
		winner, loser = loser, winner
	}
	t.nodes[n] = loser
	return winner, nil
}

func (t *loserTree) next() (*item, error) {
	if len(t.nodes) == 0 {
		return nil, nil
	}
	c := &t.cursors[t.nodes[0].cursor]
	if t.started && !c.done {
		code, err := t.advance(c)
		if err != nil {
			return nil, err
		}
		if code != equalCode { // or else it wins again
			c = t.replay(code, t.nodes[0].cursor)
		}
	}
	t.started = true
	if c.done {
		return nil, nil
	}
	return &c.item, nil
}

func (t *loserTree) replay(code, cursor uint64) *cursor {
	for n := (cursor + uint64(len(t.nodes))) / 2; ; n /= 2 {
		if n, code, cursor = climb(t.nodes, n, code, cursor); n == 0 {
			t.nodes[0].cursor = cursor
			return &t.cursors[cursor]
		}
		cursor = t.breakTie(&t.nodes[n], cursor)
	}
}

// climb plays matches from node n up, and returns the winner so far at the top or at the first tie.
func climb(nodes []player, n, code, cursor uint64) (uint64, uint64, uint64) {
	for ; n > 0 && nodes[n].code != code; n /= 2 {
		// The outcome is a coin toss, so the players are swapped by a mask and not by a branch.
		other := nodes[n]
		_, lost := bits.Sub64(other.code, code, 0)
		codes, cursors := (other.code^code)&-lost, (other.cursor^cursor)&-lost
		nodes[n] = player{other.code ^ codes, other.cursor ^ cursors}
		code, cursor = code^codes, cursor^cursors
	}
	return n, code, cursor
}

// breakTie decides between a node's player and a cursor with the same code. It returns the winner,
// and leaves the loser in the node.
func (t *loserTree) breakTie(node *player, cursor uint64) uint64 {
	winner, loser := min(node.cursor, cursor), max(node.cursor, cursor)
	first, second := &t.cursors[winner], &t.cursors[loser]
	switch {
	case node.code == doneCode || node.code == equalCode:
	case t.compare != nil:
		if t.compare(first.key, second.key) > 0 {
			winner, loser = loser, winner
		}
	default:
		a, b := t.sortKey(first), t.sortKey(second)
		shared := commonPrefix(a, b)
		if shared < len(a) && (shared == len(b) || a[shared] > b[shared]) {
			winner, loser, b = loser, winner, a
		}
		node.code = relativeCode(b, shared)
	}
	node.cursor = loser
	return winner
}

func (t *loserTree) sortKey(c *cursor) []byte {
	if t.makeSortKey != nil {
		return c.sortKey
	}
	return c.key
}

// advance moves a cursor on, and returns the code of its key relative to the one before. Where there is no sort
// key, the code is that of the partition, or equalCode for a key that is known to repeat.
func (t *loserTree) advance(c *cursor) (uint64, error) {
	base, partition := t.sortKey(c), c.partition
	if len(c.block) == 0 {
		if c.done = c.consumed == c.segment.Length; c.done {
			return doneCode, nil
		}
		if t.makeSortKey == nil {
			t.base = append(t.base[:0], base...)
			base = t.base
		}
		if err := t.nextBlock(c); err != nil {
			return 0, err
		}
	}
	switch sameKey, err := c.decode(); {
	case err != nil:
		return 0, c.segment.failure(err)
	case sameKey:
		return equalCode, nil
	}
	key := c.key
	if t.makeSortKey != nil {
		key = t.makeSortKey(t.base[:0], key)
		c.sortKey, t.base = key, base
	}
	if c.partition != partition || t.compare != nil {
		return partitionCode | uint64(c.partition), nil
	}
	if code := chunkCode(0, key); code != chunkCode(0, base) {
		return code, nil
	}
	return relativeCode(key, commonPrefix(base, key)), nil
}

func (t *loserTree) nextBlock(c *cursor) error {
	if err := t.config.tick(); err != nil {
		return err
	}
	size, err := c.nextBlock(t.files)
	if err != nil {
		return c.segment.failure(err)
	}
	t.consumed.Add(int64(size))
	return nil
}
