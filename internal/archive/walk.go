package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
)

// maxLink is the longest target of a link that a zip file may hold.
const maxLink = 4096

// walk visits the entries of an archive, whose kind it tells by its first bytes.
func walk(path string, visit func(entry) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() || info.Size() == 0 {
		return unreadable(errors.New("it is empty or a directory"))
	}
	stream := bufio.NewReaderSize(file, 256<<10)
	switch magic, _ := stream.Peek(4); {
	case bytes.Equal(magic, []byte("PK\x03\x04")), bytes.Equal(magic, []byte("PK\x05\x06")):
		return walkZip(file, info.Size(), visit)
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err := gzip.NewReader(stream)
		if err != nil {
			return unreadable(err)
		}
		if err := walkTar(plain, visit); err != nil {
			return err
		}
		// The checksum follows the padding.
		if _, err := io.CopyN(io.Discard, plain, 1<<20); err != nil && !errors.Is(err, io.EOF) {
			return unreadable(err)
		}
		return nil
	}
	return walkTar(stream, visit)
}

func unreadable(err error) error {
	return refusef("it is damaged, or not a zip, jar, tar or tar.gz file (%w)", err)
}

func walkTar(stream io.Reader, visit func(entry) error) error {
	archive := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unreadable(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		e := entry{name: header.Name, mode: header.FileInfo().Mode(), size: header.Size, open: open}
		if e.hardLink = header.Typeflag == tar.TypeLink; e.hardLink || header.Typeflag == tar.TypeSymlink {
			e.link = header.Linkname
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

func walkZip(file io.ReaderAt, size int64, visit func(entry) error) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return unreadable(err)
	}
	for _, member := range archive.File {
		e := entry{name: member.Name, mode: member.Mode(), size: int64(member.UncompressedSize64), open: member.Open}
		if e.mode.Type() == fs.ModeSymlink {
			if e.link, err = readLink(member); err != nil {
				return unreadable(err)
			}
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func readLink(member *zip.File) (string, error) {
	in, err := member.Open()
	if err != nil {
		return "", err
	}
	defer in.Close()
	link, err := io.ReadAll(io.LimitReader(in, maxLink))
	return string(link), err
}
