package hadoop

import (
	"maps"
	"regexp"
	"slices"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/shuffle"
)

const (
	propCacheFiles    = "mapreduce.job.cache.files"
	propCacheArchives = "mapreduce.job.cache.archives"
	propLazyFormat    = "mapreduce.output.lazyoutputformat.outputformat"
	propChildEnv      = "mapred.child.env"
)

// honoured are the properties that have an effect on a Streaming job.
var honoured = slices.Compact(slices.Sorted(slices.Values(slices.Concat(
	attempt.Properties, builtin.Properties, core.Properties, format.Properties, order.Properties, shuffle.Properties,
	[]string{
		job.PropReducers, job.PropName, job.PropMarkSuccess,
		propDefaultFS, propCacheFiles, propCacheArchives, propLazyFormat, propChildEnv, "tmpfiles", "tmparchives",
	},
))))

// Any other property is tuning, or the user's own, unless it matches changesResults but not harmless.
var (
	changesResults = regexp.MustCompile(`^(stream|hrun|aggregator|chain|mapreduce\.(input|output|partition|join|chain|fieldsel|multipleoutputs))\.` +
		`|^mapred(uce)?\..*(\.class|\.env(\..*)?|\.failures\.maxpercent|\.skip\.max(records|groups))$`)
	harmless = regexp.MustCompile(`^stream\.(tmpdir|minRecWrittenToEnableSkip_|joindelay\.milli)$|\.split\.minsize\.per\.` +
		`|\.list-status\.|committer|\.speculator\.|\.estimator\.|\.plugin\.|\.collector\.|^mapreduce\.(admin|jobhistory)\.`)
)

// expandHonoured fills in ${name}, as Hadoop does whenever it reads a property.
func expandHonoured(p job.Properties) {
	for _, name := range honoured {
		if value, set := p[name]; set {
			p[name] = attempt.Expand(value, p)
		}
	}
}

// reviewProperties warns of those that Hadoop would heed and hrun does not, and the other way round.
func (j *Job) reviewProperties() {
	p := j.Spec.Properties
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if !slices.Contains(honoured, name) && changesResults.MatchString(name) && !harmless.MatchString(name) {
			j.warn("hrun does not honour the property %s, so the result may differ from Hadoop's", name)
		}
	}
	// hrun's own command line needs no class beside these.
	for _, lone := range []struct{ options, class, remedy string }{
		{job.PropPartitionOptions, job.PropPartitioner, "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"},
		{"num.key.fields.for.partition", job.PropPartitioner, "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"},
		{job.PropComparatorOptions, job.PropComparator, "-D " + job.PropComparator + "=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"},
	} {
		if p[lone.options] != "" && p[lone.class] == "" {
			delete(p, lone.options)
			j.warn("as in Hadoop, %s has no effect without %s", lone.options, lone.remedy)
		}
	}
}
