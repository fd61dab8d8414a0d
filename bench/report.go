package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// A result is all runs of one contender.
type result struct {
	name    string
	samples []sample
}

type metric struct {
	name string
	of   func(sample) float64
}

var (
	elapsed = metric{"time", func(s sample) float64 { return s.seconds }}
	cpu     = metric{"CPU time", func(s sample) float64 { return s.cpuSeconds }}
	memory  = metric{"memory", func(s sample) float64 { return s.mebibytes }}
)

// A target limits the ratio of two contenders' medians.
type target struct {
	metric metric
	of, to string
	atMost float64
}

func (r result) sorted(m metric) (values []float64) {
	for _, s := range r.samples {
		values = append(values, m.of(s))
	}
	slices.Sort(values)
	return values
}

func (r result) median(m metric) float64 {
	values := r.sorted(m)
	if len(values) == 0 {
		return 0
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func report(w io.Writer, results []result, targets []target) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tseconds\trange\tratio\tCPU seconds\tpeak MiB")
	named := map[string]result{}
	for _, r := range results {
		named[r.name] = r
		times := r.sorted(elapsed)
		fmt.Fprintf(table, "%s\t%.3f\t%.3f-%.3f\t%.2f\t%s\t%s\n", r.name, r.median(elapsed), times[0], times[len(times)-1],
			r.median(elapsed)/results[0].median(elapsed), ifKnown("%.2f", r.median(cpu)), ifKnown("%.0f", r.median(memory)))
	}
	for _, t := range targets {
		fmt.Fprintf(table, "%s of %s / %s, at most %.3g: %s\n", t.metric.name, t.of, t.to, t.atMost,
			t.verdict(named[t.of].median(t.metric), named[t.to].median(t.metric)))
	}
	return table.Flush()
}

func (t target) verdict(of, to float64) string {
	switch {
	case of == 0 || to == 0:
		return "not measured"
	case of/to > t.atMost:
		return fmt.Sprintf("%.3g, MISSED", of/to)
	}
	return fmt.Sprintf("%.3g, met", of/to)
}

func ifKnown(format string, value float64) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprintf(format, value)
}
