package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

// A Ticket is all that a node needs to join its cluster. It holds the keys.
type Ticket struct {
	ID      string
	Name    string
	Created time.Time
	Home    string
	Keys    wire.Keys
	Program string
	// Protocol is the wire.Version of Program.
	Protocol int

	Settings   config.Settings
	CPUs, GPUs int
	// Environ is the launcher's, for jobs that come with -jt.
	Environ []string
	// Handle is the file whose deletion stops a kept cluster.
	Handle string

	// Launcher is set if the master runs in the launcher and the cluster ends with it.
	Launcher *Launcher
	// Relayed says that nodes reach the job's files only through that master.
	Relayed bool
}

// A Launcher is the process in which a master runs.
type Launcher struct {
	Host  string
	PID   int
	Addrs []string
}

// Kept says whether the cluster outlives its jobs.
func (t *Ticket) Kept() bool { return t.Settings.Wait > 0 }

// LocalRun says that no back end starts nodes, as the only worker is in the launcher. That is not
// `--scheduler local`, whose nodes are processes of their own.
func (t *Ticket) LocalRun() bool { return t.Settings.Scheduler == "" }

// OnThisMachine says whether all nodes run where the cluster was started.
func (t *Ticket) OnThisMachine() bool { return t.LocalRun() || t.Settings.Scheduler == "local" }

// Binding is where the cluster's processes listen.
func (t *Ticket) Binding() wire.Binding {
	if t.OnThisMachine() {
		return wire.Binding{Interface: wire.Loopback}
	}
	return wire.Binding{Interface: t.Settings.Interface, FirstPort: t.Settings.Ports.First, LastPort: t.Settings.Ports.Last}
}

// A Dir is a cluster's directory.
type Dir struct {
	FS   vfs.FS
	Path string
	*Ticket
}

const (
	ticketFile = "ticket"
	inboxDir   = "inbox"
	stopRecord = "stop"
)

// Path names a cluster's directory.
func Path(home, id string) string { return filepath.Join(home, "clusters", id) }

// Locate returns a ticket's directory, which need not exist.
func Locate(fsys vfs.FS, ticket *Ticket) *Dir {
	return &Dir{FS: fsys, Path: Path(ticket.Home, ticket.ID), Ticket: ticket}
}

// Create makes the directory.
func (d *Dir) Create() error {
	for _, dir := range []string{filepath.Dir(d.Path), d.Path, d.file(inboxDir)} {
		if err := vfs.EnsureDir(d.FS, dir, 0o700); err != nil {
			return err
		}
	}
	return vfs.Store(d.FS, d.TicketPath(), d.Ticket)
}

// Open reads a cluster's ticket.
func Open(fsys vfs.FS, home, id string) (*Dir, error) {
	path := Path(home, id)
	ticket, err := vfs.Load[Ticket](fsys, filepath.Join(path, ticketFile))
	if err != nil {
		return nil, err
	}
	return &Dir{FS: fsys, Path: path, Ticket: ticket}, nil
}

// IDs lists the user's clusters.
func IDs(fsys vfs.FS, home string) ([]string, error) {
	return vfs.Names(fsys, filepath.Join(home, "clusters"))
}

func (d *Dir) file(name string) string { return filepath.Join(d.Path, name) }

// TicketPath is the argument with which nodes start.
func (d *Dir) TicketPath() string { return d.file(ticketFile) }

type stop struct{ Reason string }

// Stop leaves the marker on which the master and all workers end, and queued nodes exit as they start.
func (d *Dir) Stop(reason string) error {
	if _, stopped := d.Stopped(); stopped {
		return nil
	}
	_, err := vfs.StoreOnce(d.FS, d.file(stopRecord), &stop{reason})
	if d.Handle != "" {
		_ = os.Remove(d.Handle)
	}
	return err
}

// Stopped says whether and why the cluster was stopped.
func (d *Dir) Stopped() (string, bool) {
	marker, err := vfs.LoadOnce[stop](d.FS, d.file(stopRecord))
	if err != nil {
		return "", false
	}
	return marker.Reason, true
}

// WriteHandle puts the master's address in the handle, unless that has been deleted.
func (d *Dir) WriteHandle(master string, flags int) error {
	file, err := os.OpenFile(d.Handle, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	// Written over the old text, so that a reader never finds the file empty.
	size, err := fmt.Fprintf(file, "%s\nDelete this file to stop the hrun cluster %s.\n", master, d.ID)
	return errors.Join(err, file.Truncate(int64(size)), file.Close())
}

// A Verb is what an entry of the inbox asks for a job.
type Verb string

// The verbs.
const (
	Run  Verb = "run."
	Kill Verb = "kill."
)

// Post asks the master to run or to kill a job. The entry stays until the job has ended.
func (d *Dir) Post(verb Verb, jobID string) error {
	return vfs.EnsureDir(d.FS, filepath.Join(d.file(inboxDir), string(verb)+jobID), 0o700)
}

// Retire removes an ended job from the inbox.
func (d *Dir) Retire(jobID string) error {
	return errors.Join(
		d.FS.RemoveAll(filepath.Join(d.file(inboxDir), string(Run)+jobID)),
		d.FS.RemoveAll(filepath.Join(d.file(inboxDir), string(Kill)+jobID)))
}

// Inbox lists the jobs posted with each verb, oldest first.
func (d *Dir) Inbox() (map[Verb][]string, error) {
	names, err := vfs.Names(d.FS, d.file(inboxDir))
	posted := map[Verb][]string{}
	for _, name := range names {
		if verb, id, ok := strings.Cut(name, "."); ok {
			posted[Verb(verb+".")] = append(posted[Verb(verb+".")], id)
		}
	}
	return posted, err
}
