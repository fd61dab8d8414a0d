package shuffle

import (
	"bytes"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/hrun/hrun/internal/order"
)

// A loserTree is the source that merges segments. Among equal keys, the earlier segment wins.
//
// Cursor i is leaf len(cursors)+i, and node n has the children 2n and 2n+1. Each node holds the loser of the
// match between the winners below it, so when the overall winner moves on, only its own path is played again.
type loserTree struct {
	config        *Config
	cursors       []cursor
	nodes         []player // the first is the winner
	started       bool
	partitionBits uint
	makeSortKey   order.SortKey
	compare       func(a, b []byte) int // set if there is no sort key for the order
	files         openFiles

	total    int64
	consumed atomic.Int64
}

// A player is a cursor, with the partition and first bytes of its key, which decide most matches.
type player struct {
	word, cursor uint64
}

// open starts to merge segments, sharing mem between them.
func (t *loserTree) open(segments []Segment, mem space) error {
	spare := max(0, int64(len(mem))-totalNeed(t.config, segments)) / int64(max(1, len(segments)))
	t.cursors, t.nodes, t.started = make([]cursor, len(segments)), make([]player, len(segments)), false
	t.total = 0
	t.consumed.Store(0)
	for i, s := range segments {
		c := &t.cursors[i]
		c.segment, c.buf = s, mem.take(int(min(s.Length, s.Largest+min(spare, readAhead))))
		if t.config.Compress {
			c.unpacked = mem.take(int(s.Largest))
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
		_, err := t.advance(&t.cursors[leaf])
		return player{t.word(&t.cursors[leaf]), uint64(leaf)}, err
	}
	winner, err := t.play(2 * n)
	if err != nil {
		return player{}, err
	}
	loser, err := t.play(2*n + 1)
	if err != nil {
		return player{}, err
	}
	if loser.word < winner.word || loser.word == winner.word && t.before(loser.cursor, winner.cursor) {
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
		sameKey, err := t.advance(c)
		if err != nil {
			return nil, err
		}
		if !sameKey {
			c = t.replay(t.word(c), t.nodes[0].cursor)
		}
	}
	t.started = true
	if c.done {
		return nil, nil
	}
	return &c.item, nil
}

func (t *loserTree) replay(word, cursor uint64) *cursor {
	nodes := t.nodes
	for n := (cursor + uint64(len(nodes))) / 2; n > 0; n /= 2 {
		other := &nodes[n]
		// The outcome is a coin toss, so the players are swapped by a mask and not by a branch.
		_, lost := bits.Sub64(other.word, word, 0)
		if other.word == word && t.before(other.cursor, cursor) {
			lost = 1
		}
		words, cursors := (other.word^word)&-lost, (other.cursor^cursor)&-lost
		other.word, other.cursor = other.word^words, other.cursor^cursors
		word, cursor = word^words, cursor^cursors
	}
	nodes[0].cursor = cursor
	return &t.cursors[cursor]
}

// before decides a match between equal words.
func (t *loserTree) before(i, j uint64) bool {
	a, b := &t.cursors[i], &t.cursors[j]
	var order int
	switch {
	case a.done || b.done:
		return b.done
	case t.compare != nil:
		order = t.compare(a.key, b.key)
	case t.makeSortKey != nil:
		order = bytes.Compare(a.sortKey, b.sortKey)
	default:
		order = bytes.Compare(a.key, b.key)
	}
	return order < 0 || order == 0 && i < j
}

func (t *loserTree) advance(c *cursor) (sameKey bool, err error) {
	if len(c.block) == 0 {
		if c.done = c.consumed == c.segment.Length; c.done {
			return false, nil
		}
		if err := t.config.tick(); err != nil {
			return false, err
		}
		size, err := c.nextBlock(t.files)
		if err != nil {
			return false, c.segment.failure(err)
		}
		t.consumed.Add(int64(size))
	}
	if sameKey, err = c.decode(); err != nil {
		return false, c.segment.failure(err)
	}
	return sameKey, nil
}

// word returns the word for a cursor's new key, and updates its sort key.
func (t *loserTree) word(c *cursor) uint64 {
	key := c.key
	switch {
	case c.done:
		return math.MaxUint64
	case t.compare != nil:
		key = nil
	case t.makeSortKey != nil:
		c.sortKey = t.makeSortKey(c.sortKey[:0], key)
		key = c.sortKey
	}
	return uint64(c.partition)<<(64-t.partitionBits) | prefix(key)>>t.partitionBits
}
