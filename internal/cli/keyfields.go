package cli

import (
	"slices"
	"strconv"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
)

const (
	propMapKeyFields    = "stream.num.map.output.key.fields"
	propReduceKeyFields = "stream.num.reduce.output.key.fields"
)

// widenKey makes a line's key reach the last field that the job sorts or partitions by. A key that ended at the
// first tab would have no second field, and -k2,2 would do nothing.
func widenKey(spec *job.Spec) {
	p := spec.Properties
	fields := order.TabFieldsNeeded(p)
	if fields < 2 || p[propMapKeyFields] != "" || p["stream.map.output.field.separator"] != "" || !shufflesLines(spec) {
		return
	}
	p[propMapKeyFields] = strconv.Itoa(fields)
	if spec.Combiner.Kind == job.Command && p[propReduceKeyFields] == "" {
		p[propReduceKeyFields] = p[propMapKeyFields]
	}
	// Lines with one first field still meet at one reducer.
	partitioned := spec.OwnPartitioner || p[job.PropPartitioner] != "" || order.NamesPartitionFields(p)
	if !partitioned && !p.Read().Bool(job.PropTotalOrder, false) {
		p[job.PropPartitionOptions] = "-k1,1"
	}
}

// shufflesLines says whether the keys are cut from lines, and no program before that depends on where.
func shufflesLines(spec *job.Spec) bool {
	programs := slices.DeleteFunc(slices.Clone(spec.Mappers), func(m job.Program) bool { return m.Text == "@identity" })
	if len(programs) == 0 {
		return format.IsText(spec.Properties) || format.IsNLine(spec.Properties)
	}
	return !slices.ContainsFunc(programs, func(m job.Program) bool { return m.Kind != job.Command })
}
