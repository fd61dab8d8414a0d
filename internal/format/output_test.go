package format

import (
	"bytes"
	"cmp"
	"errors"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/record"
)

func TestWhereTextGetsItsSeparator(t *testing.T) {
	for want, spec := range map[string]*job.Spec{
		"k\tv\nk\t\n\tv\nk\n":   {},
		"k::v\nk::\n::v\nk\n":   {Properties: job.Properties{propOutputSeparator: "::"}},
		"k\tv\nk\t\n\tv\nk\t\n": {Streaming: true},
		"k\tv\nk\nv\nk\n":       {Mappers: []job.Program{{Kind: job.Perl}}},
	} {
		var got bytes.Buffer
		out, err := NewOutput(spec, &got)
		check(t, err)
		k, v := []byte("k"), []byte("v")
		for _, r := range []record.Record{{Key: k, Value: v}, {Key: k}, {Value: v}, {Key: k, Form: record.Bare}} {
			check(t, out.Write(&r))
		}
		check(t, out.Close())
		same(t, "text", want, got.String())
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFullDiskIsReported(t *testing.T) {
	formats := []job.Properties{nil, sequenceOutput("NONE", "gzip"), sequenceOutput("BLOCK", "gzip")}
	for _, codec := range codecNames {
		formats = append(formats, compressing(codec))
	}
	for _, p := range formats {
		out, err := NewOutput(&job.Spec{Properties: p}, fullDisk{})
		check(t, err)
		err = cmp.Or(out.Write(&record.Record{Key: []byte("k")}), out.Close())
		if failure, ok := errors.AsType[*job.Failure](err); !ok || failure.Cause != job.StorageError {
			t.Errorf("%v: got %v, want a storage error", p, err)
		}
	}
}

func TestAValueThatDoesNotFitItsClassIsRefused(t *testing.T) {
	for class, value := range map[string]string{
		"IntWritable": "2147483648", "ByteWritable": "128", "VLongWritable": "1.5", "DoubleWritable": "",
		"BooleanWritable": "yes", "NullWritable": "x", "BytesWritable": "6",
	} {
		out, err := NewOutput(&job.Spec{Properties: with(sequenceOutput("NONE", "gzip"), propOutputValueClass, class)}, &bytes.Buffer{})
		check(t, err)
		wantError(t, out.Write(&record.Record{Value: []byte(value)}), class, propOutputValueClass)
		wantError(t, out.Close(), class)
	}
}
