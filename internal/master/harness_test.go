package master

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/commit"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a real master, with its directories and port, and one job.
type rig struct {
	cluster *cluster.Dir
	job     *jobdir.Dir
	network *wire.Network
	addrs   []string
	ended   chan struct{}
}

func newRig(t testing.TB, relayed bool, splits []job.Split, reducers int) *rig {
	home := t.TempDir()
	keys, err := wire.NewKeys()
	check(t, err)
	r := &rig{cluster: cluster.Locate(vfs.OS{}, &cluster.Ticket{ID: "c", Home: home, Keys: keys, Relayed: relayed}), ended: make(chan struct{})}
	check(t, r.cluster.Create())

	id, output := jobdir.NewID(time.Now()), filepath.Join(home, "out")
	spec := job.Spec{ID: id, Output: output, Staging: commit.StagingPath(output, id), Maps: len(splits), Reducers: reducers}
	_, err = jobdir.Create(vfs.OS{}, home, &job.Plan{Spec: spec, Splits: splits})
	check(t, err)
	r.job, err = jobdir.Open(vfs.OS{}, home, id)
	check(t, err)
	check(t, r.job.Staging().Create())
	check(t, r.cluster.Post(cluster.Run, id))

	r.network, err = keys.Network()
	check(t, err)
	listener, err := r.network.Listen(r.cluster.Binding())
	check(t, err)
	r.addrs = listener.Addrs
	self, err := r.cluster.Claim(&cluster.Master{Epoch: 1, Name: listener.Name, Addrs: listener.Addrs})
	check(t, err)
	m := New(r.cluster, self, slog.New(slog.DiscardHandler))
	go listener.Serve(m.Handle)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _ = m.Run(ctx); close(r.ended) }()
	t.Cleanup(func() { cancel(); <-r.ended; listener.Close() })
	return r
}
