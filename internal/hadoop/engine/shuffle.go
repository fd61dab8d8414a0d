package engine

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/record"
)

// Hadoop sorts lines by the bytes before their first tab, and a line ends at CR too. So that it sorts any
// records as hrun would, each travels as
//
//	TOKEN . SORTKEY \x01 RANK \t FORM [KEY \x01] VALUE
//
// TOKEN hashes to the partition that the wrapper chose, and RANK is the place in the input. KEY is there
// only if it is not its own SORTKEY.
const (
	tokenSize = 4
	tokenEnd  = '.'
	fieldEnd  = 0x01
	// Bytes up to CR are written as escape and a letter, which keeps their order.
	escape = 0x02
)

// appendToken writes four digits in base 31, which is the multiplier of KeyFieldBasedPartitioner's hash.
func appendToken(line []byte, partition, partitions int) []byte {
	const hashOfZero = 'A' * (31*31*31 + 31*31 + 31 + 1)
	n := (partition + partitions - hashOfZero%partitions) % partitions
	return append(line, byte('A'+n/(31*31*31)), byte('A'+n/(31*31)%31), byte('A'+n/31%31), byte('A'+n%31), tokenEnd)
}

func appendEscaped(line, data []byte) []byte {
	for _, b := range data {
		if b <= '\r' {
			line = append(line, escape, 'a'+b)
		} else {
			line = append(line, b)
		}
	}
	return line
}

// unescape works in place.
func unescape(data []byte) []byte {
	if bytes.IndexByte(data, escape) < 0 {
		return data
	}
	plain := data[:0]
	for i := 0; i < len(data); i++ {
		if data[i] == escape && i+1 < len(data) {
			i++
			data[i] -= 'a'
		}
		plain = append(plain, data[i])
	}
	return plain
}

// appendOrdinal writes a number so that byte order is numeric order.
func appendOrdinal(line []byte, n int64) []byte {
	at := len(line)
	line = strconv.AppendInt(append(line, 0), n, 36)
	line[at] = byte('0' + len(line) - at)
	return line
}

// A shuffleWriter writes records for Hadoop to sort.
type shuffleWriter struct {
	out        *bufio.Writer
	order      *order.Order
	partitions int
	// rank begins that of every record. For a combiner, source has it and the token.
	rank   []byte
	source *shuffleReader
	held   []string // a combiner's lines

	records       int64
	line, sortKey []byte
}

func (w *shuffleWriter) Write(r *record.Record) error {
	if w.source != nil {
		return w.write(append(w.line[:0], w.source.token...), w.source.rank, r)
	}
	return w.WritePartition(w.order.PartitionOf(r.Key, r.Value, w.partitions), r)
}

func (w *shuffleWriter) WritePartition(partition int, r *record.Record) error {
	if partition < 0 || partition >= w.partitions {
		return fmt.Errorf("the partitioner chose partition %d, and the job has 0 to %d", partition, w.partitions-1)
	}
	return w.write(appendToken(w.line[:0], partition, w.partitions), w.rank, r)
}

func (w *shuffleWriter) write(line, rank []byte, r *record.Record) error {
	sortKey := w.order.SortKey()
	if sortKey == nil {
		line = appendEscaped(line, r.Key)
	} else {
		w.sortKey = sortKey(w.sortKey[:0], r.Key)
		line = appendEscaped(line, w.sortKey)
	}
	line = appendOrdinal(append(append(line, fieldEnd), rank...), w.records)
	if line = append(line, '\t', '0'+byte(r.Form)); sortKey != nil {
		line = append(appendEscaped(line, r.Key), fieldEnd)
	}
	w.line = append(appendEscaped(line, r.Value), '\n')
	if w.records++; w.source != nil {
		w.held = append(w.held, string(w.line))
		return nil
	}
	_, err := w.out.Write(w.line)
	return err
}

// flush sorts what a combiner wrote, since Hadoop takes that for sorted.
func (w *shuffleWriter) flush() error {
	slices.Sort(w.held)
	for _, line := range w.held {
		_, _ = w.out.WriteString(line) // Flush reports it.
	}
	w.held = nil
	return w.out.Flush()
}

// A shuffleReader reads what Hadoop has sorted, a partition at a time.
type shuffleReader struct {
	in    *bufio.Reader
	order *order.Order
	// token and rank are those of the partition's first record.
	token, rank []byte

	line   []byte
	unread bool // line holds the next record
	record record.Record

	groupKey []byte
	groups   int64
}

// nextPartition skips what is left of the current one. At the end it returns io.EOF.
func (s *shuffleReader) nextPartition() error {
	for {
		if err := s.peek(); err != nil {
			return err
		}
		if s.token == nil || !bytes.HasPrefix(s.line, s.token) {
			head, _, _ := bytes.Cut(s.line, []byte{'\t'})
			_, rank, _ := bytes.Cut(head, []byte{fieldEnd})
			s.token, s.rank = bytes.Clone(head[:tokenSize+1]), bytes.Clone(rank)
			return nil
		}
		s.unread = false
	}
}

func (s *shuffleReader) peek() error {
	if s.unread {
		return nil
	}
	err := bufio.ErrBufferFull
	for s.line = s.line[:0]; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = s.in.ReadSlice('\n')
		s.line = append(s.line, piece...)
	}
	if err != nil && (len(s.line) == 0 || !errors.Is(err, io.EOF)) {
		return err
	}
	head, value, _ := bytes.Cut(s.line, []byte{'\t'})
	if s.unread = err == nil && bytes.IndexByte(head, fieldEnd) > tokenSize && len(value) >= 2; !s.unread {
		return fmt.Errorf("the line %.60q is not one that hrun gave Hadoop to sort", s.line)
	}
	return nil
}

func (s *shuffleReader) Next() (*record.Record, error) {
	if err := s.peek(); err != nil {
		return nil, err
	} else if !bytes.HasPrefix(s.line, s.token) {
		return nil, io.EOF
	}
	s.unread = false
	head, value, _ := bytes.Cut(s.line[tokenSize+1:len(s.line)-1], []byte{'\t'})
	key, _, _ := bytes.Cut(head, []byte{fieldEnd})
	form := record.Form(value[0] - '0')
	if value = value[1:]; s.order.SortKey() != nil {
		key, value, _ = bytes.Cut(value, []byte{fieldEnd})
	}
	s.record = record.Record{Key: unescape(key), Value: unescape(value), Form: form}
	if s.groups == 0 || !s.order.SameGroup(s.groupKey, s.record.Key) {
		s.groups, s.groupKey = s.groups+1, append(s.groupKey[:0], s.record.Key...)
	}
	return &s.record, nil
}
