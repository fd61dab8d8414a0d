// Package vectors gives tests the results recorded from Hadoop, which testdata/README.md describes.
package vectors

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// root is found from the package directory that a test starts in, as -trimpath hides where the source is.
var root = moduleRoot()

func moduleRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Path locates a recorded file.
func Path(name string) string { return filepath.Join(root, "internal", "vectors", "testdata", name) }

// Load reads a file of one JSON object per line.
func Load[T any](t testing.TB, name string) []T {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if err != nil {
		t.Fatal(err)
	}
	var cases []T
	for line := range bytes.Lines(data) {
		var c T
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s holds no cases", name)
	}
	return cases
}

// Bytes is a byte string, recorded as JSON text or as {"hex": "61ff"}.
type Bytes string

// UnmarshalJSON accepts both spellings.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*string)(b))
	}
	var spelled struct{ Hex string }
	if err := json.Unmarshal(data, &spelled); err != nil {
		return err
	}
	decoded, err := hex.DecodeString(spelled.Hex)
	*b = Bytes(decoded)
	return err
}
