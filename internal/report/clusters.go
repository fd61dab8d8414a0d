package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

// Clusters is what `hrun cluster list` shows.
type Clusters struct {
	Clusters []Cluster `json:"clusters"`
}

// A Cluster is one of them.
type Cluster struct {
	ID        string    `json:"cluster"`
	Name      string    `json:"name"`
	State     string    `json:"state"` // queued, running or ended
	Scheduler string    `json:"scheduler"`
	Master    string    `json:"master"`
	Started   time.Time `json:"started"`
	Requested int       `json:"requested"`
	Nodes     int       `json:"nodes"`
	Jobs      []string  `json:"jobs"`
}

// ListClusters describes the user's clusters, oldest first. Local runs have none to speak of.
func ListClusters(ctx context.Context, home string, ended bool) (*Clusters, error) {
	ids, err := cluster.IDs(vfs.OS{}, home)
	list, errs := &Clusters{Clusters: []Cluster{}}, []error{err}
	for _, id := range ids {
		c, err := launch.OpenCluster(home, id)
		if err != nil && !vfs.Missing(err) {
			errs = append(errs, err)
		}
		if err != nil || c.LocalRun() {
			continue
		}
		if dead := c.BuryIfDead(ctx); ended || !dead {
			list.Clusters = append(list.Clusters, describeCluster(c, dead))
		}
	}
	slices.SortFunc(list.Clusters, func(a, b Cluster) int { return a.Started.Compare(b.Started) })
	return list, errors.Join(errs...)
}

func describeCluster(c *launch.Cluster, dead bool) Cluster {
	row := Cluster{ID: c.ID, Name: c.Name, State: "queued", Scheduler: c.Settings.Scheduler, Started: c.Created, Requested: c.Settings.Cluster, Jobs: []string{}}
	master, _ := c.Master()
	if master != nil {
		row.State, row.Master = "running", master.Name
	}
	if dead {
		row.State = "ended"
		return row
	}
	inbox, _ := c.Inbox()
	row.Jobs = append(row.Jobs, inbox[cluster.Run]...)
	if master == nil {
		return row
	}
	if beat, err := c.Beat(master.Epoch); err == nil {
		for _, node := range beat.Nodes {
			if node.State == core.Active || node.State == core.Draining {
				row.Nodes++
			}
		}
	}
	return row
}

// Write prints a table or one JSON object.
func (c *Clusters) Write(w io.Writer, asJSON bool) error {
	if asJSON {
		return WriteJSON(w, c)
	}
	rows := [][]string{{"CLUSTER", "STATE", "SCHEDULER", "MASTER", "NODES", "JOBS", "STARTED", "NAME"}}
	for _, row := range c.Clusters {
		rows = append(rows, []string{
			row.ID, row.State, row.Scheduler, row.Master, doneOf(row.Nodes, row.Requested), fmt.Sprint(len(row.Jobs)), when(row.Started), ownName(row.Name),
		})
	}
	return writeTable(w, rows)
}
