package bunzip

import "slices"

const (
	maxCodes = 6
	// groupSize is how many symbols share a choice of code.
	groupSize = 50
)

// A blockDecoder holds the buffers that one block after another uses.
type blockDecoder struct {
	alphabet, choices []byte
	column, text      []byte
	links             []uint32
}

// decode returns a block's bytes, with their runs still counted.
func (d *blockDecoder) decode(b *bitReader, limit int) []byte {
	randomised, origin := b.flag(), b.take(24)
	d.readAlphabet(b)
	var codes [maxCodes]code
	count := b.take(3)
	if count < 2 || count > maxCodes || len(d.alphabet) == 0 {
		b.fail(errBlock)
		return nil
	}
	d.readChoices(b, count)
	for i := range count {
		codes[i].read(b, len(d.alphabet)+2)
	}
	if d.readColumn(b, &codes, limit); b.err != nil || origin >= len(d.column) {
		b.fail(errBlock)
		return nil
	}
	if d.unsort(origin); randomised {
		derandomise(d.text)
	}
	return d.text
}

// readAlphabet reads which bytes occur: a bit for each sixteen of them, then a bit for each of those.
func (d *blockDecoder) readAlphabet(b *bitReader) {
	d.alphabet = d.alphabet[:0]
	rows := b.take(16)
	for c := range 256 {
		if rows&(0x8000>>(c/16)) != 0 && b.flag() {
			d.alphabet = append(d.alphabet, byte(c))
		}
	}
}

func moveToFront(list []byte, i int) byte {
	c := list[i]
	copy(list[1:i+1], list[:i])
	list[0] = c
	return c
}

// readChoices reads which code each group of symbols uses.
func (d *blockDecoder) readChoices(b *bitReader, codes int) {
	recent := []byte{0, 1, 2, 3, 4, 5}
	d.choices = d.choices[:0]
	for range b.take(15) {
		i := 0
		for b.flag() {
			if i++; i == codes {
				b.fail(errBlock)
				return
			}
		}
		d.choices = append(d.choices, moveToFront(recent, i))
	}
}

// readColumn reads the last column of the block's sorted rotations. Symbols 0 and 1 are the digits, worth
// 1 and 2, of a run of the latest byte; the last symbol ends the block; the others pick a recent byte.
func (d *blockDecoder) readColumn(b *bitReader, codes *[maxCodes]code, limit int) {
	d.column = d.column[:0]
	weight := 1
	for _, choice := range d.choices {
		for i := 0; i < groupSize && b.err == nil; i++ {
			switch symbol := codes[choice].decode(b); {
			case symbol > len(d.alphabet):
				return
			case symbol > 1:
				d.column, weight = append(d.column, moveToFront(d.alphabet, symbol-1)), 1
			default:
				for range weight << symbol {
					d.column = append(d.column, d.alphabet[0])
				}
				weight *= 2
			}
			if len(d.column) > limit {
				b.fail(errBlock)
			}
		}
	}
	b.fail(errBlock)
}

// unsort reverses the Burrows-Wheeler transform.
func (d *blockDecoder) unsort(origin int) {
	var rows [256]int // the next row that starts with each byte
	for _, c := range d.column {
		rows[c]++
	}
	size := 0
	for c, count := range rows {
		rows[c], size = size, size+count
	}
	// A link holds a row's first byte beside the row that follows, so that a step misses the cache only once.
	d.links = slices.Grow(d.links[:0], size)[:size]
	for i, c := range d.column {
		d.links[rows[c]] = uint32(i)<<8 | uint32(c)
		rows[c]++
	}
	d.text = slices.Grow(d.text[:0], size)[:size]
	link := uint32(origin) << 8
	for i := range d.text {
		link = d.links[link>>8]
		d.text[i] = byte(link)
	}
}
