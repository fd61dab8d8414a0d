package local

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A process is told from a later one with the same pid by the moment of its birth.
type process struct {
	pid   int
	birth string
	host  string
}

var errEnded = errors.New("the process has ended")

func (p process) String() string { return fmt.Sprintf("%d/%s/%s", p.pid, p.birth, p.host) }

// identify describes the process that has this pid now. One that has ended has no birth.
func identify(pid int) (process, error) {
	host, err := os.Hostname()
	if err != nil {
		return process{}, err
	}
	born, err := birth(pid)
	if errors.Is(err, errEnded) {
		err = nil
	}
	return process{pid, born, host}, err
}

// find looks for the process whose String is id.
func find(id string) (p process, alive bool, err error) {
	parts := strings.SplitN(id, "/", 3)
	pid, err := strconv.Atoi(parts[0])
	if err != nil || pid <= 1 || len(parts) != 3 {
		return p, false, fmt.Errorf("%q does not name a local node", id)
	}
	if p, err = identify(pid); err != nil {
		return p, false, err
	}
	// A laptop's name changes with its network, so the birth is asked first.
	if p.birth != "" && p.birth == parts[1] {
		return p, true, nil
	}
	if p.host != parts[2] {
		return p, false, fmt.Errorf("the nodes were started on %s; run this command there", parts[2])
	}
	return p, false, nil
}

// signal signals the process's group. Failure means that it has just ended.
func (p process) signal(s syscall.Signal) { _ = syscall.Kill(-p.pid, s) }
