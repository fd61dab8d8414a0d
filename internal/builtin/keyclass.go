package builtin

import (
	"strings"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
)

const longWritable = "org.apache.hadoop.io.LongWritable"

// KeyClass follows the types of key and value through a job's mappers, and returns the class of the
// keys that reach the shuffle, or "" for Text. inputKeyClass is that of SequenceFile input.
func KeyClass(spec *job.Spec, inputKeyClass string) string {
	mappers := spec.Mappers
	if len(mappers) == 0 && spec.Streaming {
		mappers = []job.Program{{Kind: job.Builtin, Text: HadoopIdentity}}
	}
	readsLines := inputKeyClass == "" && (format.IsText(spec.Properties) || format.IsNLine(spec.Properties))
	key, value := inputKeyClass, ""
	for i, mapper := range mappers {
		if mapper.Kind == job.Absent {
			continue
		}
		if mapper.Kind != job.Builtin {
			key, value = "", ""
			continue
		}
		if i == 0 && readsLines && !strings.HasPrefix(mapper.Text, "@") {
			key = longWritable
		}
		switch e, _ := find(program.Mapper, mapper.Text); e.name {
		case "@identity":
		case "@inverse":
			key, value = value, key
		case "@regex", "@tokencount":
			key, value = "", longWritable
		default:
			key, value = "", ""
		}
	}
	return key
}
