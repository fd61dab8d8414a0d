// Package journal keeps a job's history, from which a new master goes on and a later job resumes.
//
// Each master that takes a job on claims the next term by creating journal.TERM. Its first frame fixes
// how much of the journal before it counts, so that whatever a deposed master still appends is ignored.
package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/codec"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	version  = 1
	prefix   = "journal."
	maxFrame = 256 << 20
)

type header struct {
	Version int
	Base    extent
}

// An extent is the part of a term's journal that counts. Term 0 is none.
type extent struct {
	Term   int
	Length int64
}

// Read passes every entry that counts to visit, oldest first, and returns the highest term claimed.
func Read(fsys vfs.FS, dir string, visit func(Entry)) (int, error) {
	highest, _, err := replay(fsys, dir, visit)
	return highest, err
}

// Open replays the journal and claims the next term, which is at least least.
func Open(fsys vfs.FS, dir string, least int, visit func(Entry)) (*Writer, int, error) {
	highest, base, err := replay(fsys, dir, visit)
	if err != nil {
		return nil, 0, err
	}
	for term := max(highest+1, least); ; term++ {
		file, err := fsys.Create(path(dir, term), 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, 0, err
		}
		w := NewWriter(file)
		w.Append(header{Version: version, Base: base})
		return w, term, nil
	}
}

func path(dir string, term int) string { return filepath.Join(dir, prefix+strconv.Itoa(term)) }

func replay(fsys vfs.FS, dir string, visit func(Entry)) (highest int, last extent, err error) {
	terms, err := vfs.Numbered(fsys, dir, prefix)
	if err != nil || len(terms) == 0 {
		return 0, extent{}, err
	}
	// A master that died before its header was whole decided nothing.
	for _, term := range slices.Backward(terms) {
		length, err := replayTerm(fsys, dir, extent{Term: term, Length: 1 << 62}, visit)
		if err != nil || length > 0 {
			return slices.Max(terms), extent{Term: term, Length: length}, err
		}
	}
	return slices.Max(terms), extent{}, nil
}

// replayTerm visits a term after those it builds on, and returns the length of its whole frames.
func replayTerm(fsys vfs.FS, dir string, part extent, visit func(Entry)) (int64, error) {
	name := path(dir, part.Term)
	var file io.ReadCloser
	err := vfs.Await(fsys, name, func() (err error) { file, err = fsys.Open(name); return err })
	if err != nil {
		return 0, err
	}
	defer file.Close()
	frames := bufio.NewReaderSize(io.LimitReader(file, part.Length), 64<<10)

	var head header
	size, err := codec.ReadFrame(frames, maxFrame, &head)
	switch {
	case err != nil:
		return 0, unlessCut(err)
	case head.Version > version:
		return 0, &codec.NewerError{Path: name, Version: head.Version, Known: version}
	case head.Base.Term >= part.Term:
		return 0, fmt.Errorf("%s builds on a later journal", name)
	case head.Base.Term > 0:
		length, err := replayTerm(fsys, dir, head.Base, visit)
		if err != nil {
			return 0, err
		}
		if length < head.Base.Length {
			// Entries that this term built on did not survive, so its own cannot be trusted.
			return int64(size), nil
		}
	}
	length, err := Scan(frames, visit)
	return int64(size) + length, err
}

// Scan visits frames up to the end, or to where the file was cut, and returns their length.
func Scan[T any](frames io.Reader, visit func(T)) (int64, error) {
	var length int64
	for {
		var item T
		size, err := codec.ReadFrame(frames, maxFrame, &item)
		if err != nil {
			return length, unlessCut(err)
		}
		length += int64(size)
		visit(item)
	}
}

func unlessCut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, codec.ErrBadFrame) {
		return nil
	}
	return err
}
