package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hrun/hrun/internal/spelling"
)

const maxFileSize = 1 << 20

// A file is a settings file, checked in full, so that a mistake in a profile shows before it is used.
type file struct {
	path     string
	data     []byte
	defaults layer
	profiles map[string]layer
}

// readFile takes a file that is not there for an empty one.
func readFile(path string) (*file, error) {
	f := &file{path: path, profiles: map[string]layer{}}
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return f, nil
	}
	if err == nil {
		defer in.Close()
		f.data, err = io.ReadAll(io.LimitReader(in, maxFileSize+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading settings: %w", err)
	case len(f.data) > maxFileSize:
		return nil, fmt.Errorf("%s: a settings file is limited to 1 MiB", path)
	case bytes.IndexByte(f.data, 0) >= 0:
		return nil, fmt.Errorf("%s: the file is UTF-16 or binary; save it as UTF-8", path)
	}
	f.data = bytes.TrimPrefix(f.data, []byte("\ufeff"))
	return f, f.decode()
}

func (f *file) decode() error {
	var table map[string]any
	if err := toml.Unmarshal(f.data, &table); err != nil {
		return f.syntaxError(err)
	}
	profiles, ok := table["profile"].(map[string]any)
	if !ok && table["profile"] != nil {
		return f.errorAt([]string{"profile"}, "a profile is a table headed [profile.NAME]; choose one with --profile or HRUN_PROFILE")
	}
	delete(table, "profile")
	var err error
	if f.defaults, err = f.layer(table); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		table, ok := profiles[name].(map[string]any)
		if !ok {
			return f.errorAt([]string{"profile", name}, "the profile needs a name, as in [profile.NAME]")
		}
		if f.profiles[name], err = f.layer(table, "profile", name); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) layer(table map[string]any, within ...string) (layer, error) {
	var l layer
	for _, name := range slices.Sorted(maps.Keys(table)) {
		path := append(slices.Clone(within), name)
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == name })
		if i < 0 {
			return nil, f.errorAt(path, unknownKey(name, table[name]))
		}
		value, err := keys[i].parse(table[name])
		if err != nil {
			return nil, f.errorAt(path, name+": "+err.Error())
		}
		if name == "hostfile" {
			value = f.resolve(value.(string))
		}
		l = append(l, assignment{keys[i], value})
	}
	return l, nil
}

// resolve takes a relative path to start at the settings file, never at the current directory.
func (f *file) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

func unknownKey(name string, value any) string {
	if _, ok := value.(map[string]any); ok {
		return fmt.Sprintf("unknown table %q; settings go at the top of the file, or under [profile.NAME]", name)
	}
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	return fmt.Sprintf("unknown key %q", name) + cmp.Or(suggestion(name, names), "; the keys are "+strings.Join(names, ", "))
}

// otherNames are the schedulers' and the flags' words for what has another name here.
var otherNames = map[string]string{"partition": "queue", "memory": "mem", "walltime": "time", "machines": "cluster", "gridengine": "sge"}

// suggestion proposes the choice that word was probably meant to be, as the end of a message.
func suggestion(word string, choices []string) string {
	closest := spelling.Closest(cmp.Or(otherNames[strings.ToLower(word)], word), choices)
	if closest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", closest)
}

func (f *file) syntaxError(err error) error {
	var located *toml.DecodeError
	if !errors.As(err, &located) {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	row, _ := located.Position()
	line := strings.TrimSpace(strings.Split(string(f.data), "\n")[row-1])
	return fmt.Errorf(`%s:%d: cannot read %.80q: %s; the file is TOML in UTF-8, with each key once and text in quotes, as in mem = "2G"`,
		f.path, row, line, strings.TrimPrefix(err.Error(), "toml: "))
}

// errorAt places a message on the line of the key at path, or of the inline table that holds it.
func (f *file) errorAt(path []string, message string) error {
	var parser unstable.Parser
	parser.Reset(f.data)
	var table []string
	line, longest := 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var written []string
		var start unstable.Range
		for part := expression.Key(); part.Next(); {
			written, start = append(written, string(part.Node().Data)), part.Node().Raw
		}
		if expression.Kind == unstable.KeyValue {
			written = slices.Concat(table, written)
		} else {
			table = written
		}
		if n := min(len(written), len(path)); n > longest && slices.Equal(written[:n], path[:n]) {
			line, longest = parser.Shape(start).Start.Line, n
		}
	}
	return fmt.Errorf("%s:%d: %s", f.path, line, message)
}
