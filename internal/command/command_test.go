package command

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

func words(c *Command) []string { return c.Args(func(w Word) string { return w.Text }) }

func TestStreamingSplitsWithoutAShell(t *testing.T) {
	for text, want := range map[string][]string{
		`  a   b `:       {"a", "b"},
		`a"b c"d`:        {"a", "b c", "d"},
		`a '' "" b`:      {"a", "b"},
		`'a"b' "c'd"`:    {`a"b`, "c'd"},
		`a 'b  c`:        {"a", "b  c"},
		"a\tb $X * \\ |": {"a\tb", "$X", "*", `\`, "|"},
	} {
		if c, err := Parse(text, true); err != nil || c.NeedsShell || !slices.Equal(words(c), want) {
			t.Errorf("%s gives %q (%v), want %q", text, words(c), err, want)
		}
	}
}

func TestOnlyShellSyntaxNeedsAShell(t *testing.T) {
	for text, want := range map[string][]string{
		`./map.py -k 3`:              {"./map.py", "-k", "3"},
		`awk '{print $1}' "a b"c ''`: {"awk", "{print $1}", "a bc", ""},
		"cat # why\n":                {"cat"},
	} {
		if c, err := Parse(text, false); err != nil || c.NeedsShell || !slices.Equal(words(c), want) {
			t.Errorf("%s gives %+v (%v), want %q", text, c, err, want)
		}
	}
	for _, text := range []string{"a | b", "a; b", "a >b", "a $X", "a *", "a ~", `a b\ c`, "a {b,c}", "X=1 a", "a &", "! a", "echo a", "a `b`", `a $'\t'`, "time a"} {
		if c, err := Parse(text, false); err != nil || !c.NeedsShell {
			t.Errorf("%s would run without a shell (%v)", text, err)
		}
	}
}

type collector []string

func (c *collector) Write(r *record.Record) error {
	*c = append(*c, fmt.Sprintf("%s|%s|%d", r.Key, r.Value, r.Form))
	return nil
}

func drain(t *testing.T, spec job.Spec, stdout io.Reader) (collector, error) {
	t.Helper()
	p, err := NewProtocol(&spec, program.Mapper)
	if err != nil {
		t.Fatal(err)
	}
	var records collector
	err = p.Drain(stdout, AsText(&records, p.Classes()))
	return records, err
}

func TestOutputBecomesRecords(t *testing.T) {
	framed := func(framing string) job.Spec {
		return job.Spec{Properties: job.Properties{"stream.map.output": framing}}
	}
	fields := job.Properties{"stream.map.output.field.separator": "::", "stream.num.map.output.key.fields": "2"}
	long := strings.Repeat("x", 3*bufferSize)
	for _, c := range []struct {
		spec   job.Spec
		stdout string
		want   collector
	}{
		{job.Spec{}, "a\tb\tc\nd\t\ne\r\n\nf", collector{"a|b\tc|0", "d||0", "e\r||1", "||1", "f||1"}},
		{job.Spec{Streaming: true}, "a\r\nb\rc\r\r\n", collector{"a||0", "b||0", "c||0", "||0"}},
		{job.Spec{Properties: fields}, "a::b::c::d\na::b\n", collector{"a::b|c::d|0", "a::b||1"}},
		{job.Spec{}, long + "\ty\nz", collector{long + "|y|0", "z||1"}},
		{framed("keyonlytext"), "a\tb\n", collector{"a\tb||1"}},
		{framed("rawbytes"), "\x00\x00\x00\x02\n\xff\x00\x00\x00\x00", collector{"0a ff||0"}},
		{framed("typedbytes"), "\x09\x02\x01\x03\xff\xff\xff\xfe\xff\x0a\x00\x00\x00\x01\x07\x00\x00\x00\x01k\x06\x3f\xf0\x00\x00\x00\x00\x00\x00",
			collector{"[true, -2]|{k=1.0}|0"}},
	} {
		for _, stdout := range []io.Reader{strings.NewReader(c.stdout), iotest.OneByteReader(strings.NewReader(c.stdout))} {
			if got, err := drain(t, c.spec, stdout); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%.40q gives %.40q (%v), want %.40q", c.stdout, got, err, c.want)
			}
		}
	}
	for stdout, want := range map[string]string{
		"\x0b":                             "type code 11",
		"\x03\x00\x00\x00\x01":             "middle of a binary record",
		"\x07\x7f\xff\xff\xff":             job.PropMaxRecord,
		strings.Repeat("\x09", 1000):       "nest",
		"\x08\x00\x00\x00\x01\xff\x01\x01": "ended a list",
	} {
		if _, err := drain(t, framed("typedbytes"), strings.NewReader(stdout)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", stdout, err, want)
		}
	}
}

func FuzzTypedBytesPrintOrAreRefused(f *testing.F) {
	f.Add([]byte("\x09\x02\x01\xff\x0a\x00\x00\x00\x01\x01\x01\x08\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, err := drain(t, job.Spec{Properties: job.Properties{"stream.map.output": "typedbytes"}}, bytes.NewReader(data))
		if err == nil && len(data) > 0 && len(records) == 0 {
			t.Errorf("%q was dropped", data)
		}
	})
}
