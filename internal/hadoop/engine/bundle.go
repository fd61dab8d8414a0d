package engine

import (
	"archive/tar"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/hrun/hrun/internal/codec"
)

// The bundle is an archive of the job's description, which may hold secrets, and of its files.
const (
	taskFileName = "job"
	filesName    = "files"
)

// maxDepth stops a link to a directory above it.
const maxDepth = 64

func (s *Submission) writeBundle() error {
	file, err := os.OpenFile(s.bundle, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	archive := tar.NewWriter(packed)
	description := codec.Document(s.task)
	if err = archive.WriteHeader(&tar.Header{Name: taskFileName, Mode: 0o600, Size: int64(len(description))}); err == nil {
		_, err = archive.Write(description)
	}
	for _, shipped := range s.task.Spec.Files {
		if err == nil {
			err = pack(archive, shipped.Path, filepath.Join(filesName, shipped.Name), 0)
		}
	}
	return cmp.Or(err, archive.Close(), packed.Close(), file.Close())
}

// pack follows links, since what they point to may not exist on a node.
func pack(archive *tar.Writer, path, name string, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case depth > maxDepth:
		return fmt.Errorf("%s lies %d directories deep; is there a link to a directory above it?", path, depth)
	case info.IsDir():
		entries, err := os.ReadDir(path)
		err = cmp.Or(err, archive.WriteHeader(&tar.Header{Name: name + "/", Mode: 0o700, Typeflag: tar.TypeDir}))
		for _, entry := range entries {
			if err == nil {
				err = pack(archive, filepath.Join(path, entry.Name()), name+"/"+entry.Name(), depth+1)
			}
		}
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file or a directory", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: info.Size()}); err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}
