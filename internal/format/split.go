package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/hrun/hrun/internal/job"
)

// slop is how much longer than the split size a file's last split may be.
const slop = 1.1

// split cuts large files and packs small ones.
func (p *planner) split() error {
	if p.kind == nLineKind && !p.noSplit {
		return p.splitByLines()
	}
	var pack packer
	for i := range p.files {
		f := &p.files[i]
		size := p.splitSizeOf(f)
		joins := pack.joins(p, f)
		var err error
		switch {
		case p.noSplit || f.codec != nil || float64(f.Length) <= slop*float64(size):
			if joins {
				last := &p.Splits[len(p.Splits)-1]
				last.Chunks = append(last.Chunks, f.Chunk)
				continue
			}
			err = p.add(f, 0, f.Length)
		case p.recordLines > 1:
			pack.last = nil
			err = p.cutBetweenRecords(f, func(_, bytes int64) bool { return bytes >= size })
		default:
			pack.last = nil
			err = p.cutEvery(f, size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sharesOut says whether the number of maps decides. For Streaming it only ever adds maps, as in Hadoop.
func (p *planner) sharesOut() bool { return p.maps > 0 && !p.streaming }

// largestSplit is the size that the properties allow.
func (p *planner) largestSplit() int64 {
	if p.splitSize == 0 && (p.sharesOut() || p.combined && p.maxSplit < math.MaxInt64) {
		return max(p.minSplit, p.maxSplit)
	}
	return max(p.minSplit, min(p.maxSplit, cmp.Or(p.splitSize, defaultSplitSize)))
}

func (p *planner) splitSizeOf(f *inputFile) int64 {
	size := p.largestSplit()
	if p.sharesOut() && f.Length > 0 {
		pieces := max(1, math.Round(float64(f.Length)/float64(p.Bytes)*float64(p.maps)))
		size = min(size, int64(math.Ceil(float64(f.Length)/pieces)))
	} else if p.maps > 0 {
		size = min(size, p.Bytes/p.maps)
	}
	return max(size, p.minSplit)
}

// A packer decides which consecutive files share a map.
type packer struct {
	last   *inputFile // nil if nothing may join it
	size   int64      // of the map that holds last
	share  int64      // which of the maps asked for holds last
	passed float64    // the weight of all files so far
}

// joins says whether f, if it stays whole, goes to the same map as the file before it.
func (k *packer) joins(p *planner, f *inputFile) bool {
	weight := float64(f.Length + 1) // so that empty files are shared out too
	var share int64
	if p.sharesOut() {
		share = int64((k.passed + weight/2) / float64(p.Bytes+int64(p.Files)) * float64(p.maps))
	}
	joins := (p.sharesOut() || p.combined) && k.last != nil && k.last.Input == f.Input && k.last.header == f.header &&
		share == k.share && k.size+f.Length <= p.largestSplit()
	if !joins {
		k.size = 0
	}
	k.last, k.size, k.share, k.passed = f, k.size+f.Length, share, k.passed+weight
	return joins
}

func (p *planner) tooManyMaps() error {
	remedy := "raise --split-size, or pack small files with --maps"
	if p.kind == nLineKind {
		remedy = "give each more lines with -D " + job.PropLinesPerMap + "=N"
	}
	return fmt.Errorf("the input needs more maps than the limit of %d tasks; %s", job.MaxTasks, remedy)
}

// add makes a map of a range of f.
func (p *planner) add(f *inputFile, start, end int64) error {
	if len(p.Splits) == job.MaxTasks {
		return p.tooManyMaps()
	}
	chunk := f.Chunk
	chunk.Start, chunk.Length = start, end-start
	p.Splits = append(p.Splits, job.Split{Chunks: []job.Chunk{chunk}})
	return nil
}

func (p *planner) cutEvery(f *inputFile, size int64) error {
	if f.Length/size > job.MaxTasks {
		return p.tooManyMaps()
	}
	var start int64
	for ; float64(f.Length-start)/float64(size) > slop; start += size {
		if err := p.add(f, start, start+size); err != nil {
			return err
		}
	}
	return p.add(f, start, f.Length)
}

func (p *planner) splitByLines() error {
	perMap := cmp.Or(p.linesPerMap, 1)
	if p.linesPerMap == 0 && p.sharesOut() {
		var records int64
		for i := range p.files {
			if err := p.eachRecord(&p.files[i], func(int64) error { records++; return nil }); err != nil {
				return err
			}
		}
		perMap = (records-1)/p.maps + 1
	}
	for i := range p.files {
		if err := p.cutBetweenRecords(&p.files[i], func(records, _ int64) bool { return records >= perMap }); err != nil {
			return err
		}
	}
	return nil
}

// cutBetweenRecords reads f, and ends a map with each record that makes it full.
func (p *planner) cutBetweenRecords(f *inputFile, full func(records, bytes int64) bool) error {
	var start, records int64
	err := p.eachRecord(f, func(end int64) error {
		if records++; !full(records, end-start) {
			return nil
		}
		err := p.add(f, start, end)
		start, records = end, 0
		return err
	})
	if err != nil || records == 0 {
		return err
	}
	return p.add(f, start, f.Length)
}

// eachRecord calls visit with the offset at which each record of --record-lines lines ends. A header is no record.
func (p *planner) eachRecord(f *inputFile, visit func(end int64) error) error {
	file, err := openSource(f.Chunk, OpenLocal, new(atomic.Int64))
	if err != nil {
		return err
	}
	defer file.file.Close()
	lines := newScanner(p.inputSettings, file, &section{source: file, end: file.size}, 0)
	defer lines.release()
	var count int64 // lines of the current record
	if p.header {
		count = -1
	}
	for number := 1; ; number++ {
		line, _, err := lines.line()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		p.warnOfBlank(f, number, line)
		if count++; count == p.recordLines {
			count = 0
			if err := visit(lines.offset()); err != nil {
				return err
			}
		}
	}
	return p.checkWholeRecords(file, count)
}

// checkWholeRecords refuses a file whose lines leave part of a record over, as they have been grouped wrongly.
func (s *inputSettings) checkWholeRecords(file *source, lines int64) error {
	if over := lines % s.recordLines; over > 0 {
		return file.bad(file.size, fmt.Errorf("the last record has %d of its %d lines; "+
			"the file is truncated, has stray or blank lines, or needs another --record-lines", over, s.recordLines))
	}
	return nil
}
