package hadoop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hrun/hrun/internal/job"
)

// A Namespace maps Hadoop's paths to this machine's.
type Namespace struct {
	Root string // the directory that stands for the root of HDFS
	Dir  string // the working directory
	User string
	// defaultScheme is that of a path that names none.
	defaultScheme string
}

// A Path is one of Hadoop's, and where it lies here.
type Path struct {
	Local string // absolute
	HDFS  bool
}

var uriPattern = regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+.-]*):(?://[^/]*(/.*)?|(/.*))$`)

// SplitURI drops the host. Hadoop's paths are not percent-encoded, so package url would misread them.
func SplitURI(text string) (scheme, path string) {
	parts := uriPattern.FindStringSubmatch(text)
	if parts == nil {
		return "", text
	}
	return strings.ToLower(parts[1]), parts[2] + parts[3]
}

// With returns the namespace whose default filesystem is the one in the properties.
func (n Namespace) With(p job.Properties) Namespace {
	uri := strings.TrimSpace(p[propDefaultFS])
	if n.defaultScheme, _ = SplitURI(uri); n.defaultScheme == "" && uri != "" && uri != "local" {
		n.defaultScheme = "hdfs" // the old form, host:port
	}
	return n
}

// LocalFirst returns the namespace in which a path without a scheme is local.
func (n Namespace) LocalFirst() Namespace { return n.With(nil) }

// Resolve finds a path or a pattern. One in HDFS cannot lead out of Root.
func (n Namespace) Resolve(text string) (Path, error) {
	scheme, path := SplitURI(text)
	if scheme == "" {
		scheme = n.defaultScheme
	}
	switch {
	case text == "":
		return Path{}, errors.New("a path is an empty string; is a shell variable unset?")
	case scheme == "hdfs":
		if !filepath.IsAbs(path) {
			path = "/user/" + n.User + "/" + path
		}
		if !filepath.IsLocal("." + path) {
			return Path{}, fmt.Errorf("%s climbs out of the root of HDFS", text)
		}
		resolved := Path{Local: filepath.Join(n.Root, path), HDFS: true}
		return resolved, n.Confine(resolved)
	case scheme != "" && scheme != "file":
		return Path{}, fmt.Errorf("%s is on %s, but hrun reads only file: and hdfs: paths; copy the data to a filesystem", text, scheme)
	case filepath.IsAbs(path):
		return Path{Local: filepath.Clean(path)}, nil
	}
	return Path{Local: filepath.Join(n.start(path), path)}, nil
}

// start is the working directory, spelt so that the .. in a relative path climbs as the shell's programs would.
func (n Namespace) start(relative string) string {
	if filepath.IsLocal(relative) {
		return n.Dir
	}
	return Physical(n.Dir)
}

// Confine refuses a path in HDFS that leads out of Root, as through a symbolic link.
func (n Namespace) Confine(p Path) error {
	if p.HDFS && !Within(Physical(n.Root), Physical(p.Local)) {
		return fmt.Errorf("%s leads out of %s, the root of HDFS; name its target with a file: path", p.Local, n.Root)
	}
	return nil
}

// URI is a path with its scheme.
func (n Namespace) URI(p Path) string {
	if p.HDFS {
		return "hdfs://" + filepath.Join("/", strings.TrimPrefix(p.Local, filepath.Clean(n.Root)))
	}
	return "file://" + p.Local
}

// Home is the directory in which relative paths in HDFS start.
func (n Namespace) Home() string { return filepath.Join(n.Root, "user", n.User) }

// Spell writes a path that a pattern has matched in the way of that pattern: with its scheme and host, or relative.
func (n Namespace) Spell(p Path, pattern string) string {
	scheme, written := SplitURI(pattern)
	if scheme == "" && !filepath.IsAbs(written) {
		start := n.start(written)
		if p.HDFS {
			start = n.Home()
		}
		relative, _ := filepath.Rel(start, p.Local)
		return relative
	}
	_, path := SplitURI(n.URI(p))
	return strings.TrimSuffix(pattern, written) + path
}

// Guessed says whether a path is taken to be local, although its author may have meant one in HDFS.
func (n Namespace) Guessed(text string) bool {
	scheme, _ := SplitURI(text)
	return scheme == "" && n.defaultScheme == ""
}

// GuessAdvice follows an error that may come from a wrong guess.
const GuessAdvice = "a path without a scheme is local; if the script means HDFS, set fs.defaultFS to hdfs:/// in $HADOOP_HOME/etc/hadoop/core-site.xml"

// Within says whether path is top or lies in it.
func Within(top, path string) bool {
	relative, err := filepath.Rel(top, path)
	return err == nil && filepath.IsLocal(relative)
}

// Physical resolves the links in a path, also if its end or a link's target does not exist yet.
func Physical(path string) string {
	linksLeft := 40
	var resolve func(path string) string
	resolve = func(path string) string {
		if physical, err := filepath.EvalSymlinks(path); err == nil {
			return physical
		}
		dir := resolve(filepath.Dir(path))
		target, err := os.Readlink(path)
		if err != nil || linksLeft == 0 {
			return filepath.Join(dir, filepath.Base(path))
		}
		if linksLeft--; !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return resolve(target)
	}
	return resolve(path)
}

// SplitList cuts a list of patterns at the commas that are outside braces.
func SplitList(list string) []string {
	var members []string
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && (depth <= 0 || i == len(list)):
			if i > start {
				members = append(members, list[start:i])
			}
			start = i + 1
		}
	}
	return members
}

// confineTree is Confine for all that a directory holds.
func (n Namespace) confineTree(top Path) error {
	if !top.HDFS {
		return nil
	}
	return filepath.WalkDir(Physical(top.Local), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		return n.Confine(Path{Local: path, HDFS: true})
	})
}
