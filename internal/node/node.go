// Package node is one machine of a cluster: a worker, and the master too if it wins an epoch.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/master"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
	"github.com/hrun/hrun/internal/worker"
	"github.com/hrun/hrun/scheduler"
)

// terminationGrace is how long a node that is told to end may spend on handing over.
const terminationGrace = 3 * time.Second

// A Node is a running worker with a port of its own.
type Node struct {
	dir      *cluster.Dir
	log      *slog.Logger
	listener *wire.Listener
	worker   *worker.Worker
	scratch  *scratch
	// launcher holds the addresses of a master that runs in the launcher.
	launcher []string

	mu      sync.Mutex
	master  *master.Master // of the epoch that this node holds or last held
	masters sync.WaitGroup
}

// Main is the life of a process that a scheduler has started with a ticket.
func Main(ticketPath string) error {
	// Grid Engine warns with USR1 before a suspension too, and a terminal's hang-up is not ours.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGHUP)

	var ticket *cluster.Ticket
	err := vfs.Await(vfs.OS{}, ticketPath, func() (err error) {
		ticket, err = vfs.Load[cluster.Ticket](vfs.OS{}, ticketPath)
		return err
	})
	if err != nil {
		return fmt.Errorf("this node cannot read its cluster's directory: %w; put HRUN_HOME on a shared filesystem", err)
	}
	dir := &cluster.Dir{FS: vfs.OS{}, Path: filepath.Dir(ticketPath), Ticket: ticket}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	if reason, stopped := dir.Stopped(); stopped {
		log.Info("the cluster has stopped already", "reason", reason)
		return nil
	}
	walltime := grantedWalltime()
	n, err := Start(dir, walltime, log)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	n.leaveBefore(walltime, cancel)
	go func() {
		for received := range signals {
			if received != syscall.SIGUSR1 && received != syscall.SIGHUP {
				log.Info("told to end", "signal", received)
				n.worker.Abandon(&job.Failure{Cause: job.NodeLost, Message: "the node was told to end (" + received.String() + ")"})
				time.AfterFunc(terminationGrace, cancel)
			}
		}
	}()
	return n.Run(ctx)
}

// Start claims the node's resources. Run must follow.
func Start(dir *cluster.Dir, walltime time.Duration, log *slog.Logger) (_ *Node, err error) {
	network, err := dir.Keys.Network()
	if err != nil {
		return nil, err
	}
	scheduleAsBatch()
	n := &Node{dir: dir, log: log}
	config := worker.Config{Network: network, Storage: worker.Shared{FS: dir.FS, Home: dir.Home}, Environ: os.Environ()}
	if dir.Launcher != nil {
		n.launcher = slices.Concat(dir.Launcher.Addrs, strings.Fields(os.Getenv(scheduler.EnvTunnel)))
	}
	if dir.Relayed {
		config.Storage = worker.Relay{Network: network, Master: n.launcher}
	}
	if n.listener, err = network.Listen(dir.Binding()); err != nil {
		return nil, err
	}
	if n.scratch, err = claimScratch(dir.Settings.Scratch); err != nil {
		return nil, errors.Join(err, n.listener.Close())
	}
	host, _ := os.Hostname()
	config.Devices = grantedDevices(dir.Ticket)
	slots := grantedSlots(dir.Ticket, len(config.Devices))
	config.Node = wire.Node{ID: host + "-" + strings.ToLower(rand.Text()[:8]), Label: os.Getenv(scheduler.EnvNode), Host: host, Addrs: n.listener.Addrs, Slots: slots}
	config.Scratch, config.Memory = n.scratch.path, grantedMemory(dir.Ticket, slots)
	config.Fresh = time.Now().Add(walltime / 5)
	if n.worker, err = worker.New(config); err != nil {
		return nil, errors.Join(err, n.listener.Close(), n.scratch.remove())
	}
	log.Info("starting", "node", config.Node.ID, "addresses", config.Node.Addrs, "slots", slots,
		"memory", config.Memory, "walltime", walltime, "scratch", config.Scratch, "limits", describeLimits())
	return n, nil
}

// Run works until the node is dismissed, the cluster stops, no master can be found, or ctx ends.
func (n *Node) Run(ctx context.Context) error {
	go n.listener.Serve(n.handle)
	err := n.work(ctx)
	n.log.Info("ending", "reason", err)
	if m := n.currentMaster(); m != nil {
		m.Resign()
	}
	closeErr := n.worker.Close()
	n.masters.Wait()
	if dismissed := new(*worker.Dismissed); errors.As(err, dismissed) || ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, closeErr, n.listener.Close(), n.scratch.remove())
}

func (n *Node) currentMaster() *master.Master {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.master
}

func (n *Node) handle(conn *wire.Conn, request *wire.Request) {
	if request.Fetch != nil {
		n.worker.ServeFetch(conn, request.Fetch)
	} else if m := n.currentMaster(); m != nil {
		m.Handle(conn, request)
	} else {
		_ = conn.Answer(errors.New("this node is not the master"))
	}
}

// leaveBefore winds the node down in three steps, so that it is gone before the scheduler kills it.
func (n *Node) leaveBefore(walltime time.Duration, end func()) {
	if walltime == 0 {
		return
	}
	margin := min(max(walltime/10, 4*time.Second), 5*time.Minute, walltime/4)
	time.AfterFunc(walltime-2*margin, func() { n.worker.Drain(cluster.Expiring) })
	time.AfterFunc(walltime-margin, func() { n.worker.Abandon(&job.Failure{Cause: job.Expired, Message: cluster.Expiring}) })
	time.AfterFunc(walltime-margin/4, end)
}
