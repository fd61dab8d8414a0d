package cluster

import (
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/hrun/hrun/internal/vfs"
)

const (
	keeperPrefix = "keeper."
	// KeeperBeat is how often a keeper should show life. keeperSilence outweighs skewed clocks too.
	KeeperBeat    = 20 * time.Second
	keeperSilence = 3 * time.Minute
)

// A keeper is a launcher that replaces the cluster's nodes, so that a cluster without any may yet go on.
type keeper struct {
	Host string
	Time time.Time
}

func (d *Dir) keeperFile(pid int) string { return d.file(keeperPrefix + strconv.Itoa(pid)) }

// ShowKeeper says that this process is a keeper, until HideKeeper.
func (d *Dir) ShowKeeper() error {
	host, _ := os.Hostname()
	return vfs.Store(d.FS, d.keeperFile(os.Getpid()), keeper{host, time.Now()})
}

// HideKeeper undoes ShowKeeper.
func (d *Dir) HideKeeper() error { return d.FS.RemoveAll(d.keeperFile(os.Getpid())) }

// HasKeeper says whether a keeper is alive.
func (d *Dir) HasKeeper() bool {
	host, _ := os.Hostname()
	pids, _ := vfs.Numbered(d.FS, d.Path, keeperPrefix)
	for _, pid := range pids {
		k, err := vfs.Load[keeper](d.FS, d.keeperFile(pid))
		if err == nil && time.Since(k.Time) < keeperSilence && (k.Host != host || syscall.Kill(pid, 0) == nil) {
			return true
		}
	}
	return false
}
