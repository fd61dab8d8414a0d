package attempt

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/archive"
	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/job"
)

// Ship makes dir and fills it with a job's files, of which from holds spec.Files[i] as from/<i>. As in
// Hadoop, they are read-only and executable. On an error, a *job.Failure, it removes dir.
func Ship(spec *job.Spec, from, dir string) error {
	s, err := readSettings(spec)
	if err == nil {
		err = checkNames(spec.Files)
	}
	if err != nil {
		return failureOf(err, job.BadInput)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return failf(job.BadNode, "cannot make a directory for the job's files: %v", err)
	}
	for i, file := range spec.Files {
		source, target := filepath.Join(from, strconv.Itoa(i)), filepath.Join(dir, file.Name)
		if file.Archive {
			err = archive.Unpack(source, target, s.archiveLimit)
		} else {
			err = copyTree(source, target)
		}
		if err != nil {
			os.RemoveAll(dir)
			return shipFailure(file, err)
		}
	}
	if spec.Streaming {
		// Python looks for modules beside its script's real path, which is here.
		for _, name := range submittedNames(spec) {
			if err := os.Symlink(filepath.Join(spec.Dir, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				os.RemoveAll(dir)
				return failf(job.BadNode, "cannot link the files that were not shipped: %v", err)
			}
		}
	}
	return nil
}

func shipFailure(file job.File, err error) *job.Failure {
	if errors.Is(err, archive.ErrTooLarge) {
		return failf(job.BadInput, "cannot unpack %s: %v; to allow more, raise %s", file.Path, err, propArchiveLimit)
	}
	if _, refused := errors.AsType[*archive.Refusal](err); refused {
		return failf(job.BadInput, "cannot unpack %s: %v", file.Path, err)
	}
	return failf(job.BadNode, "cannot ship %s: %v", file.Path, err)
}

// checkNames refuses a name outside the working directory, and one that is taken by another file or
// lies inside it.
func checkNames(files []job.File) error {
	owners := map[string]int{}
	for i, file := range files {
		name := filepath.Clean(file.Name)
		if !filepath.IsLocal(name) || name == "." {
			return fmt.Errorf("cannot ship %s as %q; give it a name inside the working directory", file.Path, file.Name)
		}
		if _, taken := owners[name]; !taken {
			owners[name] = i
		}
	}
	for i, file := range files {
		for name := filepath.Clean(file.Name); name != "."; name = filepath.Dir(name) {
			if owner, taken := owners[name]; taken && owner != i {
				return fmt.Errorf("%s and %s would both be shipped to %s; rename one with PATH#NAME", files[owner].Path, file.Path, name)
			}
		}
	}
	return nil
}

// copyTree copies a file or a directory. Links inside a directory stay links.
func copyTree(source, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return copyFile(source, target)
	}
	return fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(source, path), filepath.Join(target, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(to, 0o700)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(from)
			if err != nil {
				return err
			}
			return os.Symlink(link, to)
		case entry.Type().IsRegular():
			return copyFile(from, to)
		}
		return nil
	})
}

func copyFile(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return err
}

// ProgramFiles lists the existing files that the programs' words name, as they are written.
func ProgramFiles(spec *job.Spec) []string {
	var files []string
	add := func(path string) {
		if info, err := os.Stat(absolute(spec.Dir, path)); err == nil && info.Mode().IsRegular() && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	for _, c := range castings(spec) {
		switch c.Kind {
		case job.Perl, job.Go:
			add(c.Text)
		case job.Command:
			if parsed, err := command.Parse(c.Text, spec.Streaming); err == nil {
				for _, word := range parsed.Words {
					add(word.Text)
				}
			}
		}
	}
	return files
}

// RelayFiles returns what must be added to spec.Files for its programs to run where the submitter's
// paths do not exist. A command's absolute paths outside spec.Dir are taken to be the node's own.
func RelayFiles(spec *job.Spec) []job.File {
	files := slices.Clone(spec.Files)
	for i, written := range ProgramFiles(spec) {
		path := filepath.Clean(absolute(spec.Dir, written))
		name, _ := filepath.Rel(spec.Dir, path)
		isOwn := slices.ContainsFunc(castings(spec), func(c casting) bool { return c.Kind != job.Command && c.Text == written })
		if !filepath.IsLocal(name) || spec.Dir == "/" && filepath.IsAbs(written) {
			if filepath.IsAbs(written) && !isOwn {
				continue
			}
			name = fmt.Sprintf(".hrun-%d/%s", i, filepath.Base(path))
		}
		covers := func(file job.File) bool {
			_, ok := within(file.Name, name)
			return ok
		}
		if !slices.ContainsFunc(files, covers) {
			files = append(files, job.File{Path: path, Name: name})
		}
	}
	return files[len(spec.Files):]
}
