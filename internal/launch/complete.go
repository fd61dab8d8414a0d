package launch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
)

// Complete fills in what a front end may leave out, as Prepare does, for a job that another engine will run.
func Complete(spec *job.Spec) error { return complete(spec, time.Now()) }

func complete(spec *job.Spec, submitted time.Time) (err error) {
	if spec.Dir == "" {
		if spec.Dir, err = os.Getwd(); err != nil {
			return fmt.Errorf("the current directory is gone: %w", err)
		}
	}
	if spec.Output == "" || slices.Contains(spec.Inputs, "") {
		return errors.New("an input or the output is an empty string; is a shell variable unset?")
	}
	spec.Inputs, spec.Files = slices.Clone(spec.Inputs), slices.Clone(spec.Files)
	for i, input := range spec.Inputs {
		spec.Inputs[i] = absolute(spec.Dir, input)
	}
	for i, file := range spec.Files {
		spec.Files[i].Path = absolute(spec.Dir, file.Path)
	}
	spec.ID, spec.Output = jobdir.NewID(submitted), absolute(spec.Dir, spec.Output)
	spec.Staging = commit.StagingPath(spec.Output, spec.ID)
	spec.Umask = currentUmask
	if spec.User = os.Getenv("USER"); spec.User == "" {
		spec.User = strconv.Itoa(os.Getuid())
		if current, err := user.Current(); err == nil {
			spec.User = current.Username
		}
	}

	properties := job.Properties{}
	maps.Copy(properties, spec.Properties)
	spec.Properties = properties
	read, reducers := properties.Read(), int64(1)
	if len(spec.Mappers) > 0 && spec.Reducer.Kind == job.Absent && !spec.Streaming && !needsSorting(properties) {
		reducers = 0
	}
	spec.Name = read.String(job.PropName, cmp.Or(spec.Name, job.DefaultName))
	if reducers = read.Int(job.PropReducers, reducers, 0); reducers > job.MaxReducers {
		return fmt.Errorf("%d reducers are past the limit of %d", reducers, job.MaxReducers)
	}
	spec.Reducers = int(reducers)
	return read.Err()
}

// needsSorting says whether the user has asked for an order, which a map-only job would not give.
func needsSorting(properties job.Properties) bool {
	return properties.Read().Bool(job.PropTotalOrder, false) || properties[job.PropComparatorOptions] != ""
}

// currentUmask is read before any goroutine makes files, since reading it means setting it.
var currentUmask = func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}()

// absolute leaves links unresolved, since their targets may mean nothing on another host, unless the path
// climbs out of one.
func absolute(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if at := strings.LastIndex(path+"/", "/../"); at >= 0 {
		climb := path[:at+len("/..")]
		physical, err := filepath.EvalSymlinks(climb)
		if lexical, _ := filepath.EvalSymlinks(filepath.Clean(climb)); err == nil && physical != lexical {
			path = physical + path[len(climb):]
		}
	}
	return filepath.Clean(path)
}
