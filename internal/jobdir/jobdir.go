// Package jobdir is a job's own directory under HRUN_HOME: its plan, shipped files, journal, logs and
// status. It outlives the job's cluster.
package jobdir

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/journal"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	planFile   = "plan"
	splitsFile = "splits"
	statusFile = "status"
	endRecord  = "end"
	logPrefix  = "log."
)

// A Dir is a job's directory. Its Plan has no splits until LoadSplits, as there may be a million.
type Dir struct {
	FS   vfs.FS
	Path string
	*job.Plan
}

// NewID makes a job id. Ids sort by time.
func NewID(now time.Time) string {
	return fmt.Sprintf("%s-%03d%s", now.UTC().Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:3]))
}

// Path names a job's directory.
func Path(home, id string) string { return filepath.Join(home, "jobs", id) }

// FilesPath names the directory that has a copy of each shipped file, under its index.
func FilesPath(home, id string) string { return filepath.Join(Path(home, id), "files") }

// IDs lists the user's jobs, oldest first.
func IDs(fsys vfs.FS, home string) ([]string, error) {
	return vfs.Names(fsys, filepath.Join(home, "jobs"))
}

// Create stores a plan.
func Create(fsys vfs.FS, home string, plan *job.Plan) (*Dir, error) {
	d := &Dir{FS: fsys, Path: Path(home, plan.Spec.ID), Plan: plan}
	if err := vfs.EnsureDir(fsys, filepath.Dir(d.Path), 0o700); err != nil {
		return nil, err
	}
	if err := fsys.Mkdir(d.Path, 0o700); err != nil {
		return nil, err
	}
	brief := *plan
	brief.Splits = nil
	return d, errors.Join(vfs.Store(fsys, d.file(splitsFile), plan.Splits), vfs.Store(fsys, d.file(planFile), &brief))
}

// Open reads a job's plan.
func Open(fsys vfs.FS, home, id string) (*Dir, error) {
	if !filepath.IsLocal(id) || filepath.Base(id) != id {
		return nil, fmt.Errorf("%q is not a job id", id)
	}
	path := Path(home, id)
	plan, err := vfs.Load[job.Plan](fsys, filepath.Join(path, planFile))
	if err != nil {
		return nil, err
	}
	return &Dir{FS: fsys, Path: path, Plan: plan}, nil
}

func (d *Dir) file(name string) string { return filepath.Join(d.Path, name) }

// Staging is the job's staging directory.
func (d *Dir) Staging() commit.Staging { return commit.Staging{FS: d.FS, Spec: &d.Spec} }

// LoadSplits completes the plan.
func (d *Dir) LoadSplits() error {
	if len(d.Splits) == d.Spec.Maps {
		return nil
	}
	splits, err := vfs.Load[[]job.Split](d.FS, d.file(splitsFile))
	if err == nil {
		d.Splits = *splits
	}
	return err
}

// NewTasks returns the job's tasks before any has run.
func (d *Dir) NewTasks() (*core.Tasks, error) {
	if err := d.LoadSplits(); err != nil {
		return nil, err
	}
	return core.NewTasks(d.Plan)
}

// Replay returns the job's tasks as its journal leaves them, and the highest term claimed.
func (d *Dir) Replay() (*core.Tasks, int, error) {
	tasks, err := d.NewTasks()
	if err != nil {
		return nil, 0, err
	}
	term, err := journal.Read(d.FS, d.Path, tasks.Replay)
	return tasks, term, err
}

// SetStatus publishes the progress of a running job, for those who cannot reach its master.
func (d *Dir) SetStatus(status *job.Status) error { return vfs.Store(d.FS, d.file(statusFile), status) }

// Status returns how the job ended, or else the last that is known of it.
func (d *Dir) Status() (*job.Status, error) {
	status, err := vfs.LoadOnce[job.Status](d.FS, d.file(endRecord))
	if vfs.Missing(err) {
		status, err = vfs.Load[job.Status](d.FS, d.file(statusFile))
	}
	if vfs.Missing(err) {
		return &job.Status{State: job.Running, Phases: [2]job.Progress{{Total: d.Spec.Maps}, {Total: d.Spec.Reducers}}}, nil
	}
	return status, err
}

// CreateLog starts the one file that holds the stderr of all attempts in a term.
func (d *Dir) CreateLog(term int) (*journal.Writer, error) {
	file, err := d.FS.Create(d.file(logPrefix+strconv.Itoa(term)), 0o600)
	if err != nil {
		return nil, err
	}
	return journal.NewWriter(file), nil
}

// Logs visits the pieces of all attempts' stderr in the order in which they arrived. seen holds how much
// of each term's log earlier calls have visited, and is updated.
func (d *Dir) Logs(seen map[int]int64, visit func(journal.Log)) error {
	terms, err := vfs.Numbered(d.FS, d.Path, logPrefix)
	if err != nil {
		return err
	}
	for _, term := range terms {
		file, err := d.FS.Open(d.file(logPrefix + strconv.Itoa(term)))
		if err != nil {
			return err
		}
		var length int64
		if _, err = file.Seek(seen[term], 0); err == nil {
			length, err = journal.Scan(bufio.NewReader(file), visit)
		}
		seen[term] += length
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
