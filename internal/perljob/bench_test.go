package perljob

import (
	"bytes"
	"io"
	"testing"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

type discard struct{}

func (discard) Write(*record.Record) error { return nil }

func benchmark(b *testing.B, role program.Role, methods string, input record.Record, count int) {
	in := readerFunc(func() (*record.Record, error) {
		if count--; count < 0 {
			return nil, io.EOF
		}
		return &input, nil
	})
	if err := Program(writeScript(b, script(methods)))(b.Context(), &fakeTask{role: role}, in, discard{}); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkWrite times a word count's mapper, per word.
func BenchmarkWrite(b *testing.B) {
	const words = 12
	benchmark(b, program.Mapper, `sub map { my ($self, $key, $line, $context) = @_; $context->write($_, 1) for split ' ', $line }`,
		record.Record{Form: record.Line, Value: bytes.Repeat([]byte("sample "), words)}, b.N/words)
}

// BenchmarkValues times its reducer, per value.
func BenchmarkValues(b *testing.B) {
	benchmark(b, program.Reducer, `sub reduce { my ($self, $key, $values, $context, $sum) = @_; $sum += $values->value while $values->next }`,
		record.Record{Key: []byte("sample"), Value: []byte("1")}, b.N)
}
