package builtin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
	"github.com/hrun/hrun/internal/vectors"
)

type fieldCase struct {
	Phase, Spec, Separator string
	IgnoreKey              bool `json:"ignore_input_key"`
	Key, Value             vectors.Bytes
	Output                 [2]*string
	Error                  string
}

func (c fieldCase) run(t *testing.T) ([]string, error) {
	role, property := program.Mapper, propMapFields
	if c.Phase == "reduce" {
		role, property = program.Reducer, propReduceFields
	}
	in := &source{records: []record.Record{{Key: []byte(c.Key), Value: []byte(c.Value)}}}
	if c.IgnoreKey {
		in = lines(string(c.Value))
	}
	return run(t, job.Properties{property: c.Spec, propFieldSeparator: c.Separator}, role, "@fieldsel", in)
}

// recorded is Hadoop's output as a sink shows it. Text output has no tab beside a null.
func (c fieldCase) recorded() string {
	var parts []string
	for _, part := range c.Output {
		if part != nil {
			parts = append(parts, *part)
		}
	}
	return strings.Join(parts, "|")
}

// Each branch but the last two is a difference from Hadoop that docs/builtins.md lists.
func TestFieldSelectionVectors(t *testing.T) {
	cases := vectors.Load[fieldCase](t, "fieldsel/cases.jsonl")
	asReducer := map[string]fieldCase{}
	for _, c := range cases {
		if c.Phase == "reduce" {
			asReducer[fmt.Sprint(c.Spec, c.Separator, c.Key, "|", c.Value)] = c
		}
	}
	for i, c := range cases {
		t.Run(fmt.Sprint("line ", i+1), func(t *testing.T) {
			got, err := c.run(t)
			switch {
			case c.Spec == "" || c.Spec == defaultFields:
				expect(t, got, err, "ash|bay\tcob\tdew\telk\tfen\tgum\thop\tivy\tjay")
			case c.Spec == ":":
				expectError(t, err, "selects no field")
			case c.Phase == "map" && !c.IgnoreKey:
				expect(t, got, err, asReducer[fmt.Sprint(c.Spec, c.Separator, c.Key, "|", c.Value)].recorded())
			case strings.ContainsAny(c.Separator, `|.*+($^\[:`) || c.Separator == "":
				expect(t, got, err, c.withLiteralSeparator(t))
			case strings.Contains(string(c.Value), "\xff"):
				restore := strings.NewReplacer("a\ufffd", "a\xff", "b\ufffd", "b\xc3")
				expect(t, got, err, restore.Replace(c.recorded()))
			case c.Error != "":
				expectError(t, err, "is not a field number or a range")
			default:
				expect(t, got, err, c.recorded())
			}
		})
	}
}

// withLiteralSeparator works out the one spec of the separator cases with strings.Split.
func (c fieldCase) withLiteralSeparator(t *testing.T) string {
	if c.Spec != "1,0:2-" {
		t.Fatalf("unexpected spec %q", c.Spec)
	}
	separator, line := c.Separator, string(c.Value)
	if separator == "" {
		separator = "\t"
	}
	if !c.IgnoreKey {
		line = string(c.Key) + separator + line
	}
	fields := strings.Split(line, separator)
	if len(fields) < 2 {
		fields = append(fields, "")
	}
	return fields[1] + separator + fields[0] + "|" + strings.Join(fields[2:], separator)
}

func TestFieldSelectionAtTheEndOfARow(t *testing.T) {
	for _, c := range []struct{ spec, separator, line, want string }{
		{"0:1-", "::", "a::d:::", "a|d:::"},
		{"0:1-", "::", "a::d::::", "a|d"},
		{"1:0", ",", "a,b,c,d,,", "b|a"},
		{"0:1,0-", ",", "", "|,"},
		{"0:1,0-", ",", ",,", "|"},
		{"0:1,3-", ",", "a,b", "a|b"},
	} {
		props := job.Properties{propMapFields: c.spec, propFieldSeparator: c.separator}
		got, err := run(t, props, program.Mapper, "@fieldsel", lines(c.line))
		expect(t, got, err, c.want)
	}
}
