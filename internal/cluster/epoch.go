package cluster

import (
	"slices"
	"strconv"
	"time"

	"github.com/hrun/hrun/internal/master/core"
	"github.com/hrun/hrun/internal/vfs"
)

const (
	masterPrefix = "master."
	beatPrefix   = "beat."
)

// Expiring is the reason that a node gives for leaving at the end of its walltime.
const Expiring = "the node's walltime is ending"

// A Master is the node that holds an epoch.
type Master struct {
	Epoch int
	Node  string
	Name  string // host:port
	Addrs []string
}

// Master returns the holder of the latest epoch, or nil if no node has started.
func (d *Dir) Master() (*Master, error) {
	epoch, err := d.Epoch()
	if epoch == 0 {
		return nil, err
	}
	return d.master(epoch)
}

// Masters lists the holders of all epochs that can be read.
func (d *Dir) Masters() []*Master {
	var masters []*Master
	latest, _ := d.Epoch()
	for epoch := 1; epoch <= latest; epoch++ {
		if master, err := d.master(epoch); err == nil {
			masters = append(masters, master)
		}
	}
	return masters
}

func (d *Dir) master(epoch int) (*Master, error) {
	return vfs.LoadOnce[Master](d.FS, d.file(masterPrefix+strconv.Itoa(epoch)))
}

// Epoch returns the latest epoch that has been claimed.
func (d *Dir) Epoch() (int, error) {
	epochs, err := vfs.Numbered(d.FS, d.Path, masterPrefix)
	return slices.Max(append(epochs, 0)), err
}

// Claim competes for an epoch, and returns the winner.
func (d *Dir) Claim(candidate *Master) (*Master, error) {
	return vfs.StoreOnce(d.FS, d.file(masterPrefix+strconv.Itoa(candidate.Epoch)), candidate)
}

// A Beat is a master's sign of life.
type Beat struct {
	// Count stands still while the master hears none of its workers, so that one of them takes over.
	Count int
	// Time changes all the same. It is on the master's clock, so compare it only with another Beat's.
	Time time.Time
	// Resigned says that the master has handed over in good order.
	Resigned bool
	Nodes    []core.NodeStatus
}

// WriteBeat replaces an epoch's heartbeat file.
func (d *Dir) WriteBeat(epoch int, beat *Beat) error {
	return vfs.Store(d.FS, d.file(beatPrefix+strconv.Itoa(epoch)), beat)
}

// Beat reads an epoch's heartbeat file. One that is not there yet is empty.
func (d *Dir) Beat(epoch int) (*Beat, error) {
	beat, err := vfs.Load[Beat](d.FS, d.file(beatPrefix+strconv.Itoa(epoch)))
	if vfs.Missing(err) {
		return &Beat{}, nil
	}
	return beat, err
}
