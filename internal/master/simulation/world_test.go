// Package simulation runs the real state machine, journal and commit protocol among simulated nodes, on a
// network and machines that fail at random.
package simulation

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs/memfs"
)

const (
	stepsPerSecond = 8
	calmSteps      = 4000 // in which the job must end once faults have ceased
)

// fences can be taken out, to show that the simulation notices.
type fences struct {
	noWriteOnce bool // a later outcome replaces an earlier one
	noTerms     bool // every master numbers its attempts alike
	noChecksums bool // a map that is made again is assumed to be the same
}

type world struct {
	fences
	random *rand.Rand
	fs     *memfs.FS
	dir    *jobdir.Dir
	now    time.Time
	stormy bool
	// fickle maps give other output each time.
	fickle bool

	nodes   []*node
	masters []*master
	// told is every account of the job's end that a user was given.
	told      []*job.Status
	published map[string]string
	killed    bool
	violation error
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newWorld(seed uint64, removed fences) *world {
	w := &world{fences: removed, random: rand.New(rand.NewPCG(seed, 0)), fs: memfs.New(), now: time.Unix(1e9, 0), stormy: true}
	w.fickle = w.chance(2)
	plan := &job.Plan{Splits: make([]job.Split, 1+w.random.IntN(8))}
	plan.Spec = job.Spec{
		ID: "job", Output: "/data/out", Staging: commit.StagingPath("/data/out", "job"), Maps: len(plan.Splits), Reducers: w.random.IntN(5),
		SharedShuffle: w.chance(6), KeepGoing: w.chance(3), Properties: job.Properties{},
	}
	must(errors.Join(w.fs.Mkdir("/data", 0o777), w.fs.Mkdir("/home", 0o700)))
	var err error
	w.dir, err = jobdir.Create(w.fs, "/home", plan)
	must(errors.Join(err, w.dir.Staging().Create()))
	if w.noWriteOnce {
		plain := w.fs.Client()
		w.fs.Intercept = func(op, path string, do func() error) error {
			if op == "rename" && strings.HasSuffix(path, "/end") || strings.HasSuffix(path, "/end/record") && op == "open" {
				must(plain.RemoveAll("/home/jobs/job/end"))
			}
			if op == "rename" && strings.HasSuffix(path, "/outcome.job") {
				must(plain.RemoveAll(path))
			}
			return do()
		}
	}
	for range 2 + w.random.IntN(3) {
		w.addNode()
	}
	w.addMaster()
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

// run returns the first broken promise.
func (w *world) run() error {
	storm := 100 + w.random.IntN(1200)
	for step := 0; step < storm+calmSteps && w.violation == nil; step++ {
		if step == storm {
			w.calm()
		}
		if w.stormy {
			w.fault()
		}
		w.now = w.now.Add(time.Second / stepsPerSecond)
		for _, m := range w.masters {
			m.step(step%stepsPerSecond == 0)
		}
		for _, n := range w.nodes {
			n.step(step%stepsPerSecond == 0)
		}
		w.checkOutput()
		if len(w.told) > 0 && !slices.ContainsFunc(w.masters, (*master).busy) {
			return errors.Join(w.violation, w.checkEnd())
		}
	}
	if w.violation == nil {
		return errors.New("the job never ended")
	}
	return w.violation
}

func (w *world) fault() {
	n, m := pick(w, w.nodes), pick(w, w.masters)
	switch w.random.IntN(300) {
	case 0, 1:
		n.crash()
		w.addNode()
	case 2, 3, 4:
		n.frozen = !n.frozen
	case 5, 6, 7:
		n.cut = !n.cut
	case 8, 9, 10:
		n.hangUp()
	case 11:
		n.draining = "walltime"
		w.addNode()
	case 12:
		clear(n.held)
	case 13:
		m.crash()
		w.addMaster()
	case 14, 15:
		w.addMaster() // The old one lives on, and keeps the nodes that are connected to it.
	case 16, 17:
		m.frozen = !m.frozen
	case 18:
		if w.chance(6) {
			w.killed = true
			w.told = append(w.told, w.dir.Abort(job.Killed, "Ctrl-C"))
		}
	}
}

func (w *world) calm() {
	w.stormy = false
	for _, n := range w.nodes {
		n.frozen, n.cut = false, false
	}
	for _, m := range w.masters {
		m.frozen = false
	}
	w.addNode()
}

func (w *world) broken(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
	}
}

// checkOutput holds the output to the promises at every step: absent or complete, and then for good.
func (w *world) checkOutput() {
	tree, spec := w.fs.Tree(w.dir.Spec.Output), &w.dir.Spec
	if w.published != nil || tree == nil {
		if !maps.Equal(tree, w.published) {
			w.broken("the output changed from %v to %v", w.published, tree)
		}
		return
	}
	w.published = tree
	tasks := [2]int{spec.Maps, spec.Reducers}[spec.LastPhase()]
	if _, marked := tree["_SUCCESS"]; !marked || len(tree) != 2*tasks+1 {
		w.broken("the output is incomplete, or holds files of other attempts: %v", tree)
	}
	var first string
	for index := range tasks {
		author, content, _ := strings.Cut(tree[fmt.Sprint("part-", index)], ":")
		if _, found := tree[fmt.Sprintf("side/%d-%s", index, author)]; !found {
			w.broken("task %d has files of two attempts: %v", index, tree)
		}
		if index == 0 {
			first = content
		}
		switch {
		case spec.Reducers > 0 && content != first:
			w.broken("reducers read different attempts of a map: %q and %q", first, content)
		case !w.fickle && content != w.expected(index):
			w.broken("part %d is %q, and in an undisturbed run %q", index, content, w.expected(index))
		}
	}
}

func (w *world) expected(index int) string {
	if w.dir.Spec.Reducers == 0 {
		return fmt.Sprintf("[%d]", index)
	}
	var all string
	for m := range w.dir.Spec.Maps {
		all += fmt.Sprintf("[%d]", m)
	}
	return all
}

func (w *world) checkEnd() error {
	for _, status := range w.told {
		switch {
		case (status.State == job.Succeeded) != (w.published != nil):
			return fmt.Errorf("a user was told %q (%s), and the output is %v", status.State, status.Error, w.published)
		case status.State == job.Killed && !w.killed:
			return errors.New("the job was killed by nobody")
		case status.State == job.Failed && len(status.FailedTasks) == 0 && !strings.Contains(status.Error, "never reached its reducers"):
			return fmt.Errorf("the job failed without cause: %s", status.Error)
		case status.State == job.Succeeded && status.Counters.Framework[job.MapInputRecords] != int64(w.dir.Spec.Maps):
			return fmt.Errorf("%d maps were counted, of %d", status.Counters.Framework[job.MapInputRecords], w.dir.Spec.Maps)
		}
	}
	return nil
}
