package builtin

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

type fakeTask struct {
	program.Task
	spec    *job.Spec
	scratch string
	same    func(a, b []byte) bool
}

func (f fakeTask) Spec() *job.Spec            { return f.spec }
func (f fakeTask) SameGroup(a, b []byte) bool { return f.same(a, b) }
func (f fakeTask) Getenv(string) string       { return f.scratch }
func (f fakeTask) Progress()                  {}

// source yields its records from one buffer, as real readers do, and then err or io.EOF.
type source struct {
	records []record.Record
	err     error
	current record.Record
}

func (s *source) Next() (*record.Record, error) {
	clear(s.current.Key)
	clear(s.current.Value)
	if len(s.records) == 0 {
		if s.err != nil {
			return nil, s.err
		}
		return nil, io.EOF
	}
	r := s.records[0]
	r.Key, r.Value = append(s.current.Key[:0], r.Key...), append(s.current.Value[:0], r.Value...)
	s.current, s.records = r, s.records[1:]
	return &s.current, nil
}

// lines is text input.
func lines(texts ...string) *source {
	s, offset := &source{}, 0
	for _, text := range texts {
		s.records = append(s.records, record.Record{Value: []byte(text), Form: record.Line, Offset: int64(offset)})
		offset += len(text) + 1
	}
	return s
}

// pairs is key-value input, or what a command printed.
func pairs(texts ...string) *source {
	s := &source{}
	for _, text := range texts {
		s.records = append(s.records, cutAtTab([]byte(text)))
	}
	return s
}

// sink keeps records as "key|value", or "key" if bare.
type sink []string

func (s *sink) Write(r *record.Record) error {
	*s = append(*s, string(appendText(nil, r, "|")))
	return nil
}

type writerFunc func(*record.Record) error

func (f writerFunc) Write(r *record.Record) error { return f(r) }

func runInto(t testing.TB, spec *job.Spec, role program.Role, name string, in record.Reader, out record.Writer) error {
	b, err := Lookup(spec, role, name)
	if err != nil {
		return err
	}
	return b.Run(t.Context(), fakeTask{spec: spec, same: bytes.Equal}, in, out)
}

func run(t testing.TB, props job.Properties, role program.Role, name string, in record.Reader) ([]string, error) {
	var out sink
	err := runInto(t, &job.Spec{Properties: props}, role, name, in, &out)
	return out, err
}

func expect(t *testing.T, got []string, err error, want ...string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %s", err, want)
	}
}

func TestMappers(t *testing.T) {
	text := []string{"b\t1\t2", "lonely", "", "e\t"}
	for _, c := range []struct {
		name  string
		props job.Properties
		in    *source
		want  []string
	}{
		{"@identity", nil, lines(text...), []string{"b|1\t2", "lonely", "", "e|"}},
		{"@identity", nil, pairs(text...), []string{"b|1\t2", "lonely", "", "e|"}},
		{HadoopIdentity, nil, lines(text...), []string{"0|b\t1\t2", "6|lonely", "13|", "14|e\t"}},
		{HadoopIdentity, nil, pairs(text...), []string{"b|1\t2", "lonely|", "|", "e|"}},
		{"@inverse", nil, lines(text...), []string{"1\t2|b", "|lonely", "|", "|e"}},
		{newAPI + "map.InverseMapper", nil, lines("a\tb", "c"), []string{"a\tb|0", "c|4"}},
		{"@tokencount", nil, lines(" a\tb\fc\xff\vd\u00a0e ", "", "a"), []string{"a|1", "b|1", "c\xff\vd\u00a0e|1", "a|1"}},
		{"@tokencount", nil, pairs("id\tx\ry\nz"), []string{"x|1", "y|1", "z|1"}},
		{"@regex", job.Properties{propRegex: `\d+`}, lines("1 a\xff22", "b"), []string{"1|1", "22|1"}},
		{"@regex", job.Properties{propRegex: `^\w`}, lines("ab", "cd"), []string{"a|1", "c|1"}},
		{"@regex", job.Properties{propRegex: `a(b)?`, propRegexGroup: "1"}, lines("a ab"), []string{"b|1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := run(t, c.props, program.Mapper, c.name, c.in)
			expect(t, got, err, c.want...)
		})
	}
}

func TestMappersSeeWholeLinesOfTheCommandBefore(t *testing.T) {
	for name, want := range map[string][]string{
		"@tokencount": {"a,b|1", "c,d|1", "e|1"},
		"@regex":      {"a|1", "e|1"},
		"@fieldsel":   {"b\tc|a", "|e"},
	} {
		spec := &job.Spec{
			Mappers:    []job.Program{{Kind: job.Command, Text: "cat"}, {Kind: job.Builtin, Text: name}},
			Properties: job.Properties{propRegex: "^.", propFieldSeparator: ",", propMapFields: "1:0"},
		}
		var got sink
		err := runInto(t, spec, program.Mapper, name, pairs("a,b\tc,d", "e"), &got)
		expect(t, got, err, want...)
	}
}

func TestEveryBuiltinReturnsTheErrorsOfItsInputAndOutput(t *testing.T) {
	spec := &job.Spec{Properties: job.Properties{propRegex: ".", propMapFields: "0:1", propReduceFields: "0:1"}}
	broken := errors.New("broken")
	for _, e := range catalogue {
		for _, role := range []program.Role{program.Mapper, program.Combiner, program.Reducer} {
			if len(e.aliases(role)) == 0 {
				continue
			}
			in := pairs("LongValueSum:a\t1")
			in.err = broken
			if err := runInto(t, spec, role, e.name, in, &sink{}); !errors.Is(err, broken) {
				t.Errorf("%s %s with a failing input: %v", role, e.name, err)
			}
			out := writerFunc(func(*record.Record) error { return broken })
			if err := runInto(t, spec, role, e.name, pairs("LongValueSum:a\t1"), out); !errors.Is(err, broken) {
				t.Errorf("%s %s with a failing output: %v", role, e.name, err)
			}
		}
	}
}

func TestLookupExplainsARefusal(t *testing.T) {
	for _, c := range []struct {
		role  program.Role
		name  string
		props job.Properties
		want  string
	}{
		{program.Mapper, "@wc", nil, `no built-in "@wc"; the built-in mappers are @identity, @inverse, @regex, @tokencount, @fieldsel`},
		{program.Mapper, oldAPI + "ChainMapper", nil, "hrun runs no Java, and there is no built-in"},
		{program.Mapper, "@sum", nil, "@sum cannot be a mapper"},
		{program.Combiner, HadoopIdentity, nil, "cannot be a combiner; the built-in combiners are @identity, @sum,"},
		{program.Mapper, "@regex a+", nil, "@regex takes no arguments"},
		{program.Mapper, "@regex", nil, "add -D mapreduce.mapper.regex=PATTERN"},
		{program.Mapper, "@regex", job.Properties{propRegex: "a(?=b)"}, "without look-around"},
		{program.Mapper, "@regex", job.Properties{propRegex: "(a)", propRegexGroup: "2"}, `the last group of "(a)" is 1`},
		{program.Mapper, "@regex", job.Properties{propRegex: "(a)", propRegexGroup: "one"}, "must be a whole number"},
		{program.Mapper, "@fieldsel", job.Properties{propMapFields: "0:1-9000000000"}, "limit of 1000000 fields"},
		{program.Mapper, "@fieldsel", job.Properties{propMapFields: "0-900000,0-900000"}, "limit of 1000000 fields"},
		{program.Mapper, "@fieldsel", job.Properties{propMapFields: "1-"}, "selects no field"},
		{program.Reducer, "@aggregate", job.Properties{propMaxUnique: "0"}, "at least 1"},
		{program.Reducer, oldAPI + "aggregate.ValueAggregatorCombiner", nil, "use @aggregate as the reducer"},
	} {
		_, err := Lookup(&job.Spec{Properties: c.props}, c.role, c.name)
		expectError(t, err, c.want)
	}
}

func TestNames(t *testing.T) {
	for word, want := range map[string]bool{
		"@sum": true, "@misspelt": true, "aggregate": true, "Aggregate": true, HadoopIdentity: true, oldAPI + "ChainMapper": true,
		"sum": false, "./aggregate": false, "cat": false, "org.example.Mapper": false, "": false,
	} {
		if Names(word) != want {
			t.Errorf("Names(%q) is not %v", word, want)
		}
	}
}

func TestKeyClass(t *testing.T) {
	const intWritable, inverse = "org.apache.hadoop.io.IntWritable", oldAPI + "InverseMapper"
	for _, c := range []struct {
		mappers, input, inputClass string
		streaming                  bool
		want                       string
	}{
		{},
		{streaming: true, want: longWritable},
		{streaming: true, input: "keyvalue"},
		{streaming: true, mappers: "cat"},
		{mappers: "@identity"},
		{mappers: HadoopIdentity, want: longWritable},
		{mappers: HadoopIdentity, input: "nline", want: longWritable},
		{mappers: HadoopIdentity + " cat"},
		{mappers: "cat " + HadoopIdentity},
		{mappers: inverse},
		{mappers: inverse + " @inverse", want: longWritable},
		{mappers: "@tokencount @inverse", want: longWritable},
		{inputClass: intWritable, want: intWritable},
		{inputClass: intWritable, mappers: HadoopIdentity, want: intWritable},
		{inputClass: intWritable, mappers: "@fieldsel"},
	} {
		spec := &job.Spec{Streaming: c.streaming, Properties: job.Properties{job.PropInputFormat: c.input}}
		for name := range strings.FieldsSeq(c.mappers) {
			mapper := job.Program{Kind: job.Command, Text: name}
			if Names(name) {
				mapper.Kind = job.Builtin
			}
			spec.Mappers = append(spec.Mappers, mapper)
		}
		if got := KeyClass(spec, c.inputClass); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
