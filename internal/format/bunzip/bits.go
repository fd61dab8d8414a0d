package bunzip

import (
	"errors"
	"io"
)

// A bitReader takes no byte before it is needed. Its first error sticks, and zeros follow.
type bitReader struct {
	src  io.ByteReader
	held uint64
	have int // the low bits of held that are unread
	err  error
}

func (b *bitReader) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bitReader) peek(n int) int {
	for ; b.have < n; b.have += 8 {
		c, err := b.src.ReadByte()
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			b.fail(err)
		}
		b.held = b.held<<8 | uint64(c)
	}
	return int(b.held >> (b.have - n) & (1<<n - 1))
}

func (b *bitReader) take(n int) int {
	value := b.peek(n)
	b.have -= n
	return value
}

func (b *bitReader) flag() bool { return b.take(1) == 1 && b.err == nil }

// more drops the padding after a stream and says whether a byte follows. Only here is io.EOF right.
func (b *bitReader) more() bool {
	c, err := b.src.ReadByte()
	b.held, b.have = uint64(c), 8
	b.fail(err)
	return b.err == nil
}

const (
	maxCodeLength = 20
	maxSymbols    = 258
)

// A code is a canonical Huffman code.
type code struct {
	shortest int
	// For each length: the end of its codes, padded to maxCodeLength, and what turns one into an index of symbols.
	end, toIndex [maxCodeLength + 1]int
	symbols      [maxSymbols]uint16
}

// read takes the lengths of count symbols, each given as steps from the one before.
func (c *code) read(b *bitReader, count int) {
	var lengths [maxSymbols]int
	length := b.take(5)
	c.shortest = maxCodeLength
	for symbol := range count {
		for b.flag() {
			length += 1 - 2*b.take(1)
		}
		if length < 1 || length > maxCodeLength {
			b.fail(errBlock)
		}
		lengths[symbol], c.shortest = length, min(c.shortest, length)
	}
	next, index := 0, 0
	for length := 1; length <= maxCodeLength; length++ {
		next <<= 1
		c.toIndex[length] = index - next
		for symbol := range count {
			if lengths[symbol] == length {
				c.symbols[index] = uint16(symbol)
				next, index = next+1, index+1
			}
		}
		c.end[length] = next << (maxCodeLength - length)
	}
}

func (c *code) decode(b *bitReader) int {
	ahead := b.peek(maxCodeLength) // a stream's trailer is longer than this
	for length := c.shortest; length <= maxCodeLength; length++ {
		if ahead < c.end[length] {
			b.have -= length
			return int(c.symbols[ahead>>(maxCodeLength-length)+c.toIndex[length]])
		}
	}
	b.fail(errBlock)
	return 0
}
