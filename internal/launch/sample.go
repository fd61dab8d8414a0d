package launch

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/job"
)

// Sample runs the job here on its first records and writes the result to w. It keeps nothing.
func (p *Prepared) Sample(ctx context.Context, records int64, w io.Writer, observer Observer) (*job.Status, error) {
	temp, err := os.MkdirTemp("", "hrun-sample-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	sample := &Prepared{Plan: p.Plan, home: filepath.Join(temp, "home")}
	spec := &sample.Plan.Spec
	if sample.Plan.Splits, err = firstRecords(spec, p.Plan.Splits, records); err != nil {
		return nil, RequestError{err}
	}
	spec.Maps, spec.Output, spec.Environ = len(sample.Plan.Splits), filepath.Join(temp, "output"), env.Capture()
	spec.Staging, spec.GPUs = commit.StagingPath(spec.Output, spec.ID), 0
	spec.Properties = maps.Clone(spec.Properties)
	spec.Properties[job.PropMapAttempts], spec.Properties[job.PropReduceAttempts] = "1", "1"
	settings := config.Settings{MaxLocalSlots: p.request.Settings.MaxLocalSlots}
	if sample.Cluster, err = newCluster(sample.home, spec.Name, spec.Dir, settings, spec.CPUs, 0); err != nil {
		return nil, err
	}
	j, err := sample.Start(ctx, observer)
	if err != nil {
		return nil, err
	}
	status, err := j.Follow(ctx, observer)
	if status == nil {
		_, killErr := j.Kill(ctx, observer)
		return nil, errors.Join(err, killErr)
	}
	if status.State != job.Succeeded {
		return status, err
	}
	parts, err := filepath.Glob(filepath.Join(spec.Output, "part-*"))
	if err != nil || len(parts) == 0 {
		return status, err
	}
	return status, format.Cat(w, parts...)
}

// firstRecords returns the splits that hold the first records of the input, the last one cut short.
func firstRecords(spec *job.Spec, splits []job.Split, records int64) ([]job.Split, error) {
	var first []job.Split
	for _, split := range splits {
		if records <= 0 {
			break
		}
		split.Limit = records
		input, err := format.OpenSplit(spec, split, format.OpenLocal)
		if err != nil {
			return nil, err
		}
		for err == nil {
			_, err = input.Next()
		}
		records -= input.Records()
		if closeErr := input.Close(); closeErr != nil || !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, closeErr)
		}
		first = append(first, split)
	}
	return first, nil
}
