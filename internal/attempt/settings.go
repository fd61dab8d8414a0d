package attempt

import (
	"slices"
	"time"

	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

const (
	propExitFails      = "stream.non.zero.exit.is.failure"
	propReporterPrefix = "stream.stderr.reporter.prefix"
	propTruncate       = "stream.jobconf.truncate.limit"
	propArchiveLimit   = "hrun.archive.max.bytes"

	propMapValueClass    = "mapreduce.map.output.value.class"
	propOutputKeyClass   = "mapreduce.job.output.key.class"
	propOutputValueClass = "mapreduce.job.output.value.class"

	defaultTimeout      = 10 * time.Minute
	defaultArchiveLimit = 16 << 30
)

// Properties are those that attempts honour.
var Properties = slices.Concat(command.Properties, []string{
	job.PropTimeout, job.PropLazyOutput, propExitFails, propReporterPrefix, propTruncate, propArchiveLimit, propMapValueClass,
})

type settings struct {
	timeout        time.Duration // 0 is none
	exitFails      bool
	lazyOutput     bool
	reporterPrefix string
	archiveLimit   int64
}

func readSettings(spec *job.Spec) (settings, error) {
	timeout := defaultTimeout
	if format.IsNLine(spec.Properties) {
		timeout = 0
	}
	p := spec.Properties.Read()
	s := settings{
		// The bound, of some decades, keeps the product from overflowing.
		timeout:        time.Duration(min(p.Int(job.PropTimeout, timeout.Milliseconds(), 0), 1<<40)) * time.Millisecond,
		exitFails:      p.Bool(propExitFails, true),
		lazyOutput:     p.Bool(job.PropLazyOutput, false),
		reporterPrefix: p.String(propReporterPrefix, "reporter:"),
		archiveLimit:   p.Int(propArchiveLimit, defaultArchiveLimit, 1),
	}
	valueLimit(p)
	return s, p.Err()
}

// valueLimit is the length to which properties are cut in the environment, or -1.
func valueLimit(p *job.PropertyReader) int { return int(p.Int(propTruncate, -1, -1)) }
