package bunzip

import (
	"bytes"
	standard "compress/bzip2"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/dsnet/compress/bzip2"

	"github.com/hrun/hrun/internal/vectors"
)

func pack(t testing.TB, plain []byte) []byte {
	var packed bytes.Buffer
	w, err := bzip2.NewWriter(&packed, &bzip2.WriterConfig{Level: 1})
	if err == nil {
		_, err = w.Write(plain)
	}
	if err != nil || w.Close() != nil {
		t.Fatal("cannot compress: ", err)
	}
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	var r Reader
	if err := r.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(&r, 1<<20))
}

func FuzzRoundTrip(f *testing.F) {
	noise := make([]byte, 2*levelSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	f.Add(noise)
	for _, run := range []int{0, 1, 3, 4, 5, 8, 255, 256, 259, 260, 300_000} {
		f.Add(make([]byte, run))
		f.Add([]byte("ab" + strings.Repeat("b", run) + "\x00\x00\x00\x00a"))
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		if got, err := unpack(pack(t, plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%d bytes came back as %d, with error %v", len(plain), len(got), err)
		}
	})
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, name := range []string{"empty.bz2", "multi.bz2", "part-r-00000.bz2", "big.bz2"} {
		packed, err := os.ReadFile(vectors.Path("compressed/" + name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		got, err := unpack(packed)
		want, otherErr := io.ReadAll(io.LimitReader(standard.NewReader(bytes.NewReader(packed)), 1<<20))
		if err == nil && otherErr == nil && !bytes.Equal(got, want) {
			t.Errorf("got %.80q, want %.80q", got, want)
		}
	})
}

func TestNoFlippedBitChangesTheTextInSilence(t *testing.T) {
	plain := []byte("the heron counts pebbles, 100000000 of them\n")
	packed := pack(t, plain)
	for bit := range 8 * len(packed) {
		damaged := bytes.Clone(packed)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := unpack(damaged); err == nil && !bytes.Equal(got, plain) {
			t.Errorf("bit %d: got %q", bit, got)
		}
	}
}
