package builtin

import (
	"context"
	"fmt"
	"regexp"

	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

const (
	propRegex      = "mapreduce.mapper.regex"
	propRegexGroup = "mapreduce.mapper.regexmapper..group" // Hadoop's name has the two dots
)

func newRegex(req request) (Builtin, error) {
	source := req.props.String(propRegex, "")
	if source == "" {
		return Builtin{}, fmt.Errorf("no pattern is set; add -D %s=PATTERN", propRegex)
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return Builtin{}, fmt.Errorf("property %s: %w; patterns are RE2's, without look-around or back-references", propRegex, err)
	}
	group := req.props.Int(propRegexGroup, 0, 0)
	if group > int64(pattern.NumSubexp()) {
		return Builtin{}, fmt.Errorf("property %s is %d, but the last group of %q is %d", propRegexGroup, group, source, pattern.NumSubexp())
	}
	return Builtin{Run: func(_ context.Context, _ program.Task, in record.Reader, out record.Writer) error {
		found := &record.Record{Value: []byte("1")}
		return each(req.input(in), func(r *record.Record) error {
			for _, match := range pattern.FindAllSubmatchIndex(r.Value, -1) {
				start, end := match[2*group], match[2*group+1]
				if start < 0 {
					continue
				}
				found.Key = r.Value[start:end]
				if err := out.Write(found); err != nil {
					return err
				}
			}
			return nil
		})
	}}, nil
}
