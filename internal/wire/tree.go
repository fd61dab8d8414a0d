package wire

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// treeEnd follows a tree, since a tar stream that is cut between two files looks complete.
const treeEnd = '.'

// SendTree sends what a directory holds.
func SendTree(w io.Writer, dir string) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := tar.NewWriter(buffered)
	if err := archive.AddFS(os.DirFS(dir)); err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.WriteByte(treeEnd), buffered.Flush())
}

// ReceiveTree fills an empty directory from SendTree. No name or link can lead out of it.
func ReceiveTree(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if _, err := io.ReadFull(r, make([]byte, 1)); err != nil {
				return fmt.Errorf("the transfer was cut short: %w", err)
			}
			return nil
		}
		if err == nil {
			err = receiveEntry(root, header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func receiveEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	perm := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(header.Name, perm|0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeReg:
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return fmt.Errorf("%s is not a file, directory or link", header.Name)
}
