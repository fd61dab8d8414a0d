package launch

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hrun/hrun/env"
	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/master"
	"github.com/hrun/hrun/internal/node"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
	"github.com/hrun/hrun/scheduler"
	"github.com/hrun/hrun/ssh"
)

// A Cluster is a cluster as a launcher sees it.
type Cluster struct {
	*cluster.Dir
	network *wire.Network
	backEnd scheduler.Scheduler // nil for a local run
	// fresh says that this process starts the cluster.
	fresh bool
	// here are the master and the worker that run in this process, if any.
	here     sync.WaitGroup
	listener *wire.Listener
}

func newCluster(home, name, dir string, settings config.Settings, cpus, gpus int) (*Cluster, error) {
	keys, err := wire.NewKeys()
	if err != nil {
		return nil, err
	}
	id := make([]byte, 4)
	_, _ = rand.Read(id) // It cannot fail.
	if settings.Hostfile != "" {
		settings.Hostfile = absolute(dir, settings.Hostfile)
	}
	ticket := &cluster.Ticket{
		ID: hex.EncodeToString(id), Name: name, Created: time.Now(), Home: home, Keys: keys, Protocol: wire.Version,
		Settings: settings, CPUs: cpus, GPUs: gpus,
	}
	if ticket.Kept() {
		ticket.Environ = env.Capture()
		ticket.Handle = filepath.Join(dir, fmt.Sprintf("%s.c%s", strings.ReplaceAll(name, "/", "_"), ticket.ID))
	}
	c := &Cluster{Dir: cluster.Locate(vfs.OS{}, ticket), fresh: true}
	if c.backEnd, err = backEnd(&settings); err != nil {
		return nil, err
	}
	if c.backEnd != nil {
		if ticket.Program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	c.network, err = keys.Network()
	return c, err
}

// OpenCluster returns one of the user's clusters, running or not.
func OpenCluster(home, id string) (*Cluster, error) {
	dir, err := cluster.Open(vfs.OS{}, home, id)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	c.network, err = dir.Keys.Network()
	return c, err
}

// scheduler makes the back end when it is first needed.
func (c *Cluster) scheduler() (_ scheduler.Scheduler, err error) {
	if c.backEnd == nil {
		settings := c.Settings
		if c.backEnd, err = backEnd(&settings); err != nil {
			// A host file that has since been deleted must not keep the cluster from being stopped.
			settings.Hosts, settings.Hostfile = nil, ""
			c.backEnd, err = backEnd(&settings)
		}
	}
	return c.backEnd, err
}

func (c *Cluster) request(number, nodes int, observer Observer) scheduler.Request {
	s := c.Settings
	request := scheduler.Request{
		Name: fmt.Sprintf("hrun-%s-%d", c.ID, number), Nodes: nodes, Dir: c.Path, Program: c.Program, Ticket: c.TicketPath(),
		Unshared: c.Relayed, Slots: s.Slots, CPUs: c.CPUs, GPUs: c.GPUs, Memory: s.Mem, Time: s.Time, Queue: s.Queue, Args: s.SchedulerArgs,
	}
	if observer != nil {
		request.Warn = func(message string) { observer.Note("warning: " + message) }
	}
	if c.listener != nil {
		request.Tunnel = c.listener.Addrs[len(c.listener.Addrs)-1]
	}
	return request
}

// Describe shows how the cluster would be started.
func (c *Cluster) Describe(ctx context.Context) (string, error) {
	switch {
	case !c.fresh:
		return fmt.Sprintf("on the running cluster %s\n", c.ID), nil
	case c.backEnd == nil:
		return "on this machine\n", nil
	}
	request := c.request(1, c.Settings.Cluster, nil)
	program, err := cluster.BinaryPath(c.Home, c.Program)
	if err != nil {
		return "", err
	}
	request.Program = program
	return c.backEnd.Describe(ctx, request)
}

// placeMaster decides whether the master must run in the launcher, as nodes do not see these paths.
func (c *Cluster) placeMaster(ctx context.Context, paths []string, detach bool, observer Observer) error {
	c.Relayed = c.backEnd != nil && c.Settings.Master == masterHere
	hosts, overSSH := c.backEnd.(*ssh.Scheduler)
	if !overSSH || c.Relayed || c.Settings.Master == "node" {
		return nil
	}
	shared, err := hosts.Shares(ctx, c.request(1, c.Settings.Cluster, observer), append(paths, c.Home))
	if err != nil {
		return ClusterError{err}
	}
	if c.Relayed = !shared; shared {
		return nil
	}
	if err := refuseOutliving(&c.Settings, detach, "hosts that do not share this machine's files,"); err != nil {
		return RequestError{err}
	}
	observer.Note("the hosts do not share this machine's files, so the master runs here and data passes through it; files that programs open need --file")
	return nil
}

// create writes the cluster's directory.
func (c *Cluster) create() (err error) {
	if c.backEnd != nil {
		if c.Program, err = cluster.InstallBinary(c.Home, c.Program); err != nil {
			return err
		}
	}
	if c.backEnd == nil || c.Relayed {
		if c.listener, err = c.network.Listen(c.Binding()); err != nil {
			return err
		}
		host, _, _ := net.SplitHostPort(c.listener.Name)
		c.Launcher = &cluster.Launcher{Host: host, PID: os.Getpid(), Addrs: c.listener.Addrs}
	}
	if err := c.Create(); err != nil || c.Handle == "" {
		return err
	}
	if err := c.WriteHandle("(waiting for the first node)", os.O_CREATE|os.O_EXCL); err != nil {
		return fmt.Errorf("%w; start a kept cluster from a directory that you can write", err)
	}
	return nil
}

// boot gets the cluster's nodes going.
func (c *Cluster) boot(ctx context.Context, observer Observer) error {
	if c.listener != nil {
		if err := c.serveHere(); err != nil {
			return ClusterError{err}
		}
	}
	if c.backEnd == nil {
		return nil
	}
	if err := c.submit(ctx, 1, c.Settings.Cluster, observer); err != nil {
		return ClusterError{err}
	}
	return nil
}

// serveHere runs the master in this process, and for a local run the one node too.
func (c *Cluster) serveHere() error {
	logFile, err := os.OpenFile(filepath.Join(c.Path, "launcher.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(logFile, nil))
	var worker *node.Node
	if c.backEnd == nil {
		if worker, err = node.Start(c.Dir, 0, log); err != nil {
			return err
		}
	}
	self, err := c.Claim(&cluster.Master{Epoch: 1, Name: c.listener.Name, Addrs: c.listener.Addrs})
	if err != nil {
		return err
	}
	m := master.New(c.Dir, self, log)
	go c.listener.Serve(m.Handle)
	ctx, ended := context.WithCancel(context.Background())
	c.here.Go(func() {
		defer ended()
		log.Info("no longer master", "reason", m.Run(ctx))
	})
	if worker != nil {
		c.here.Go(func() { log.Info("no longer working", "reason", worker.Run(ctx)) })
	}
	return nil
}

func (c *Cluster) submit(ctx context.Context, number, nodes int, observer Observer) error {
	backEnd, err := c.scheduler()
	if err != nil {
		return err
	}
	if err := c.ClaimSubmission(number); err != nil {
		return err
	}
	submission, err := backEnd.Submit(ctx, c.request(number, nodes, observer))
	// Beside an error it is recorded too, so that nodes that were queued after all are found and cancelled.
	if recordErr := c.RecordSubmission(number, submission); recordErr != nil {
		return errors.Join(err, recordErr, backEnd.Cancel(context.WithoutCancel(ctx), []scheduler.Submission{submission}))
	}
	return err
}

// Nudge has the master look at the cluster's directory now, and says whether it answered.
func (c *Cluster) Nudge(ctx context.Context) error {
	current, err := c.Master()
	if current == nil {
		return errors.Join(errors.New("no node has started"), err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := c.network.Open(ctx, current.Addrs, wire.Request{Nudge: true})
	if err != nil {
		return err
	}
	return conn.Close()
}

// Shutdown stops the cluster and takes its nodes off the scheduler's hands. Its jobs end as killed.
func (c *Cluster) Shutdown(ctx context.Context, reason string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, stopped := c.Stopped(); !stopped {
		if err := c.Stop(reason); err != nil && c.listener != nil {
			return err // The master in this process would never see the marker.
		}
		_ = c.Nudge(ctx) // A master that cannot be reached finds the marker by itself.
	}
	c.here.Wait()
	if c.Handle != "" {
		_ = os.Remove(c.Handle)
	}
	submissions, _, err := c.Submissions()
	if len(submissions) == 0 {
		return err
	}
	backEnd, err := c.scheduler()
	if err != nil {
		return err
	}
	if hosts, overSSH := backEnd.(*ssh.Scheduler); overSSH {
		defer hosts.Close()
	}
	return backEnd.Cancel(ctx, submissions)
}

// Kill kills the cluster's jobs and then stops it.
func (c *Cluster) Kill(ctx context.Context, observer Observer) error {
	const reason = "`hrun cluster stop` was run"
	inbox, err := c.Inbox()
	errs := []error{err}
	for _, id := range inbox[cluster.Run] {
		j, err := OpenJob(c.Home, id)
		if err == nil {
			_, err = j.Kill(ctx, observer)
		}
		errs = append(errs, err)
	}
	if err := c.Shutdown(ctx, reason); err != nil {
		errs = append(errs, unreachable("the cluster is marked as stopped, but its nodes could not be cancelled: %w", err))
	}
	return errors.Join(errs...)
}
