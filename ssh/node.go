package ssh

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hrun/hrun/internal/sshclient"
)

const nodeSuffix = ".ssh"

// A node is what a later process needs to find one that was started. It is kept in Dir/LABEL.ssh.
type node struct {
	Label   string
	Host    sshclient.Destination
	Command []string `json:",omitempty"`
	PID     int
	Birth   string // from birth in remote.sh; empty if the node had ended already
	Private string // its directory on the host

	Ended       bool      `json:",omitempty"`
	SilentSince time.Time `json:",omitzero"` // the first of the questions that its host has left unanswered

	dir   string
	doubt error // why its host did not answer the last question
}

func (n *node) logPath() string { return filepath.Join(n.dir, n.Label+".log") }

func (n *node) save() error {
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(n.dir, ".ssh-*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(n.dir, n.Label+nodeSuffix))
	}
	if err != nil {
		os.Remove(file.Name())
	}
	return err
}

// loadNodes returns the nodes in dir whose labels have a prefix: all that it can read, even with an error.
func loadNodes(dir, prefix string) ([]*node, error) {
	entries, problems := os.ReadDir(dir)
	var nodes []*node
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), nodeSuffix) {
			continue
		}
		n, path := &node{dir: dir}, filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, n)
		}
		// These two are given to kill and rm.
		if err == nil && (n.PID <= 1 || n.Label+nodeSuffix != entry.Name() || !strings.HasSuffix(n.Private, "."+n.Label)) {
			err = errors.New("it does not describe a node")
		}
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("cannot read %s: %w", path, err))
			continue
		}
		nodes = append(nodes, n)
	}
	return nodes, problems
}
