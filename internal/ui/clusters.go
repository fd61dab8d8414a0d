package ui

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	clustersPerPage = 20
	// silenceLimit is how old a heartbeat may be, on another machine's clock, before the page doubts it.
	silenceLimit = 2 * time.Minute
)

// Where a cluster stands, as far as its files tell. A job that has not ended stands where its cluster does.
const (
	queued  = "queued"
	running = "running"
	silent  = "silent"
	ended   = "ended"
)

type clusterRow struct {
	ID, State, Reason, Scheduler, Master string
	Started                              int64
	Requested                            int
	Jobs                                 []string
	Nodes                                []core.NodeStatus
}

func describeCluster(dir *cluster.Dir) clusterRow {
	row := clusterRow{
		ID: dir.ID, State: queued, Scheduler: dir.Settings.Scheduler,
		Started: millis(dir.Created), Requested: dir.Settings.Cluster,
	}
	// What cannot be read now is left out, and is asked for again in a moment.
	if master, _ := dir.Master(); master != nil {
		row.State, row.Master = running, master.Name
		if beat, err := dir.Beat(master.Epoch); err == nil {
			row.Nodes = beat.Nodes
			if time.Since(cmp.Or(beat.Time, dir.Created)) > silenceLimit {
				row.State = silent
			}
		}
	}
	if reason, stopped := dir.Stopped(); stopped {
		row.State, row.Reason = ended, reason
	} else if inbox, err := dir.Inbox(); err == nil {
		row.Jobs = inbox[cluster.Run]
	}
	return row
}

// clusters lists those that have not ended and then the others, the newest first. Local runs have none.
func (a *api) clusters(r *http.Request) (any, error) {
	ids, err := cluster.IDs(vfs.OS{}, a.home)
	var live, past []*cluster.Dir
	for _, id := range ids {
		dir, err := cluster.Open(vfs.OS{}, a.home, id)
		if err != nil || dir.LocalRun() {
			continue // It is being made or removed.
		}
		if _, stopped := dir.Stopped(); stopped {
			past = append(past, dir)
		} else {
			live = append(live, dir)
		}
	}
	newestFirst := func(a, b *cluster.Dir) int { return b.Created.Compare(a.Created) }
	slices.SortFunc(live, newestFirst)
	slices.SortFunc(past, newestFirst)
	return paginate(append(live, past...), r.URL.Query(), clustersPerPage, describeCluster), err
}
