package launch

import (
	"context"
	"fmt"

	"github.com/hrun/hrun/internal/attempt"
	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
)

// Start submits the job, or with --resume attaches to the one that is still making its output.
func (p *Prepared) Start(ctx context.Context, observer Observer) (*Job, error) {
	for _, warning := range p.Layout.Warnings {
		observer.Note("warning: " + warning)
	}
	if err := cluster.MakeHome(p.home); err != nil {
		return nil, RequestError{err}
	}
	var err error
	if p.Plan.Ingredients, err = ingredients(&p.Plan.Spec); err != nil {
		return nil, RequestError{err}
	}
	if p.live != nil {
		return p.attach(observer)
	}
	if published := p.settleEarlier(observer); published != nil {
		return OpenJob(p.home, published.Spec.ID)
	}
	j, err := p.store(ctx, observer)
	if err == nil && p.Cluster.fresh {
		err = p.Cluster.boot(ctx, observer)
	}
	if err != nil {
		if j.Dir != nil {
			j.Abort(job.Failed, err.Error())
		}
		if p.Cluster.fresh {
			_ = p.Cluster.Shutdown(ctx, "it could not be started") // The first error is the one to report.
		}
		return nil, wrongUnlessClassified(err)
	}
	return j, nil
}

// store writes all that the cluster needs to run the job.
func (p *Prepared) store(ctx context.Context, observer Observer) (j *Job, err error) {
	spec, c := &p.Plan.Spec, p.Cluster
	j = &Job{Cluster: c, superseded: p.earlier}
	if c.fresh {
		if err := c.placeMaster(ctx, p.paths(), p.request.Detach, observer); err != nil {
			return j, err
		}
	}
	if c.Relayed {
		spec.Files = append(spec.Files, attempt.RelayFiles(spec)...)
	} else if !c.fresh || c.backEnd != nil {
		if err := p.installGoProgram(); err != nil {
			return j, err
		}
	}
	p.Plan.Cluster = c.ID
	if c.fresh {
		if err := c.create(); err != nil {
			return j, err
		}
	}
	if j.Dir, err = jobdir.Create(vfs.OS{}, p.home, &p.Plan); err != nil {
		return j, fmt.Errorf("%w; free some space there, or set HRUN_HOME", err)
	}
	if err := copyFiles(spec.Files, jobdir.FilesPath(p.home, spec.ID)); err != nil {
		return j, err
	}
	if err := p.stage(j.Dir, observer); err != nil {
		return j, err
	}
	return j, c.Post(cluster.Run, spec.ID)
}

// paths are those that nodes must see for the master to run among them.
func (p *Prepared) paths() []string {
	spec := &p.Plan.Spec
	paths, seen := []string{spec.Dir, spec.Output}, map[int]bool{}
	for _, split := range p.Plan.Splits {
		if len(split.Chunks) > 0 && !seen[split.Chunks[0].Input] && len(seen) < 100 {
			seen[split.Chunks[0].Input] = true
			paths = append(paths, split.Chunks[0].Path)
		}
	}
	return paths
}

// installGoProgram has tasks run a copy of a Go job's binary, which `go run` deletes when it returns.
func (p *Prepared) installGoProgram() (err error) {
	for _, program := range programs(&p.Plan.Spec) {
		if program.Kind == job.Go {
			if program.Text, err = cluster.InstallBinary(p.home, program.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

func programs(spec *job.Spec) []*job.Program {
	all := []*job.Program{&spec.Combiner, &spec.Reducer}
	for i := range spec.Mappers {
		all = append(all, &spec.Mappers[i])
	}
	return all
}

// StartCluster starts a kept cluster without a job, and waits for its master.
func StartCluster(ctx context.Context, request Request, observer Observer) (*Cluster, *cluster.Master, error) {
	settings, spec := request.Settings, request.Spec
	if err := checkSettings(&settings, true); err != nil {
		return nil, nil, wrongUnlessClassified(err)
	}
	home, err := cluster.Home()
	if err != nil {
		return nil, nil, RequestError{err}
	}
	c, err := newCluster(home, spec.Name, spec.Dir, settings, spec.CPUs, spec.GPUs)
	if err != nil {
		return nil, nil, RequestError{err}
	}
	if err = c.placeMaster(ctx, []string{spec.Dir}, true, observer); err != nil {
		return nil, nil, err
	}
	if err = c.create(); err == nil {
		err = c.boot(ctx, observer)
	}
	var master *cluster.Master
	if err == nil {
		master, err = c.awaitMaster(ctx, observer)
	}
	if err != nil {
		_ = c.Shutdown(ctx, "it could not be started") // The first error is the one to report.
		return nil, nil, wrongUnlessClassified(err)
	}
	return c, master, nil
}
