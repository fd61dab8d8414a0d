package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type member struct {
	name, text string
	kind       byte // of tar; text is a link's target
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func packTar(t *testing.T, members []member) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, m := range members {
		header := &tar.Header{Name: m.name, Typeflag: m.kind, Mode: 0o4777, Linkname: m.text}
		if m.kind == tar.TypeReg {
			header.Linkname, header.Size = "", int64(len(m.text))
		}
		must(t, w.WriteHeader(header))
		_, err := w.Write([]byte(m.text[:header.Size]))
		must(t, err)
	}
	must(t, w.Close())
	return packed.Bytes()
}

func packTgz(t *testing.T, members []member) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(packTar(t, members))
	must(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func packZip(t *testing.T, members []member) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate}
		// Zip has no hard links.
		header.SetMode(0o777 | map[byte]fs.FileMode{tar.TypeDir: fs.ModeDir, tar.TypeSymlink: fs.ModeSymlink, tar.TypeLink: fs.ModeSymlink}[m.kind])
		file, err := w.CreateHeader(header)
		must(t, err)
		_, err = file.Write([]byte(m.text))
		must(t, err)
	}
	must(t, w.Close())
	return packed.Bytes()
}

var packers = map[string]func(*testing.T, []member) []byte{"tar": packTar, "tgz": packTgz, "zip": packZip}

// unpack fails the test if anything is written beside the directory.
func unpack(t *testing.T, data []byte, limit int64) (dir string, err error) {
	t.Helper()
	top := t.TempDir()
	file, dir := filepath.Join(top, "archive"), filepath.Join(top, "dir")
	must(t, os.WriteFile(file, data, 0o666))
	err = Unpack(file, dir, limit)
	entries, _ := os.ReadDir(top)
	if after, _ := os.ReadFile(file); len(entries) != 2 || !bytes.Equal(after, data) {
		t.Errorf("the archive wrote outside its directory: %v", entries)
	}
	return dir, err
}

func isRefusal(err error) bool { return errors.As(err, new(*Refusal)) }

func TestUnpack(t *testing.T) {
	for kind, pack := range packers {
		dir, err := unpack(t, pack(t, []member{
			{"./", "", tar.TypeDir}, {"bin/run", "old", tar.TypeReg}, {"bin/run", "new", tar.TypeReg},
			{"lib/link", "../bin/run", tar.TypeSymlink}, {"hard", "bin/run", tar.TypeLink}, {"dangling", "absent", tar.TypeSymlink},
		}), 100)
		must(t, err)
		for _, name := range []string{"bin/run", "lib/link", "hard"} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			if info, _ := os.Stat(filepath.Join(dir, name)); string(text) != "new" || info.Mode() != 0o500 {
				t.Errorf("%s: %s holds %q with mode %v", kind, name, text, info.Mode())
			}
		}
	}
}

func TestNothingLeavesTheDirectory(t *testing.T) {
	for _, members := range [][]member{
		{{"../out", "x", tar.TypeReg}},
		{{"a/../../out", "x", tar.TypeReg}},
		{{filepath.Join(t.TempDir(), "out"), "x", tar.TypeReg}},
		{{"up", "..", tar.TypeSymlink}, {"up/out", "x", tar.TypeReg}},
		{{"absolute", t.TempDir(), tar.TypeSymlink}, {"absolute/deep/out", "x", tar.TypeReg}},
		{{"here", ".", tar.TypeSymlink}, {"up", "here/..", tar.TypeSymlink}, {"up/out", "x", tar.TypeReg}},
		{{"here", ".", tar.TypeSymlink}, {"here/up", "..", tar.TypeSymlink}, {"up/out", "x", tar.TypeReg}},
	} {
		for kind, pack := range packers {
			if _, err := unpack(t, pack(t, members), 1000); !isRefusal(err) {
				t.Errorf("%s of %v gives %v, want a refusal", kind, members, err)
			}
		}
	}
}

func TestNoHardLinkReachesAFileOutside(t *testing.T) {
	for _, members := range [][]member{
		{{"hard", "../archive", tar.TypeLink}},
		{{"up", "..", tar.TypeSymlink}, {"hard", "up/archive", tar.TypeLink}},
	} {
		if _, err := unpack(t, packTar(t, members), 1000); !isRefusal(err) {
			t.Errorf("%v gives %v, want a refusal", members, err)
		}
	}
}

func TestALinkMayPointOutsideButIsNotWrittenThrough(t *testing.T) {
	for kind, pack := range packers {
		dir, err := unpack(t, pack(t, []member{
			{"bin/python3", "/usr/bin/python3", tar.TypeSymlink}, {"bin/python", "python3", tar.TypeSymlink},
			{"replaced", "../archive", tar.TypeSymlink}, {"replaced", "x", tar.TypeReg},
		}), 1000)
		must(t, err)
		if target, err := os.Readlink(filepath.Join(dir, "bin/python3")); target != "/usr/bin/python3" {
			t.Errorf("%s: the link leads to %q, %v", kind, target, err)
		}
	}
}

func TestTheLimitIsOnAllThatIsUnpacked(t *testing.T) {
	half := strings.Repeat("0", 5000)
	for kind, pack := range packers {
		data := pack(t, []member{{"a", half, tar.TypeReg}, {"b", half, tar.TypeReg}})
		_, err := unpack(t, data, 10_000)
		must(t, err)
		dir, err := unpack(t, data, 9999)
		if _, absent := os.Stat(filepath.Join(dir, "b")); !errors.Is(err, ErrTooLarge) || absent == nil {
			t.Errorf("%s past the limit gives %v", kind, err)
		}
		if err := Check(filepath.Join(dir, "../archive"), 9999); !errors.Is(err, ErrTooLarge) {
			t.Errorf("the check of %s past the limit gives %v", kind, err)
		}
	}
}

func TestAZipCannotUnderstateASize(t *testing.T) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	file, err := w.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: 100_000, UncompressedSize64: 10})
	must(t, err)
	_, err = file.Write(make([]byte, 100_000))
	must(t, errors.Join(err, w.Close()))
	dir, err := unpack(t, packed.Bytes(), 100)
	if written, _ := os.ReadFile(filepath.Join(dir, "a")); !isRefusal(err) || len(written) > 100 {
		t.Errorf("got %v and %d bytes", err, len(written))
	}
}

func TestDamageIsRefused(t *testing.T) {
	damaged := [][]byte{nil, []byte("plain text\n")}
	for _, pack := range packers {
		data := pack(t, []member{{"a", strings.Repeat("text", 2000), tar.TypeReg}})
		damaged = append(damaged, data[:len(data)/2])
	}
	for _, data := range damaged {
		if _, err := unpack(t, data, 1<<20); !isRefusal(err) {
			t.Errorf("%.20q gives %v, want a refusal", data, err)
		}
	}
}
