// Package ssh starts hrun's nodes on hosts that the user can log in to, with nothing installed there.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/hrun/hrun/internal/hostlist"
	"github.com/hrun/hrun/internal/sshclient"
	"github.com/hrun/hrun/scheduler"
)

// Options say which hosts to use and how to reach them.
type Options struct {
	// Hosts are lists such as "me@node[01-16]:2222,4/other". They come before those of Hostfile.
	Hosts    []string
	Hostfile string
	// Command is OpenSSH's client and its options, such as "ssh -K". Empty is the built-in client.
	Command string
	// RemoteDir is the first place to try for the program's copy on a host. It may be relative to the home there.
	RemoteDir string
}

// A Scheduler runs one node on each of its hosts. It is safe for concurrent use.
type Scheduler struct {
	hosts     []hostlist.Host
	command   []string
	remoteDir string
	// grace is the time between TERM and KILL.
	grace time.Duration

	requesting sync.Mutex // one Shares or Submit at a time; guards the next three
	// unusable holds the hosts that Shares has waited for and warned of, so that Submit does neither again.
	unusable map[sshclient.Destination]error
	// shared are the paths that Shares last found on the hosts in seeing. A spare host must see them too.
	shared view
	seeing map[sshclient.Destination]bool

	mu      sync.Mutex
	clients map[string]*sshclient.Client // by command
	logs    map[string]chan struct{}     // by path; closed once a node's last output has arrived
}

var _ scheduler.Scheduler = (*Scheduler)(nil)

// New checks the options and connects to nothing. Without hosts, only Query and Cancel work.
func New(options Options) (*Scheduler, error) {
	hosts, err := hostlist.Read(options.Hosts, options.Hostfile)
	if err != nil {
		return nil, err
	}
	command, err := shell.Fields(options.Command, nil)
	if err != nil {
		return nil, fmt.Errorf("--ssh-command %q: %w", options.Command, err)
	}
	return &Scheduler{
		hosts: hosts, command: command, remoteDir: options.RemoteDir, grace: 10 * time.Second,
		unusable: map[sshclient.Destination]error{},
		clients:  map[string]*sshclient.Client{},
		logs:     map[string]chan struct{}{},
	}, nil
}

// Close ends the connections, and with them the tunnels. The nodes keep running.
func (s *Scheduler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, client := range s.clients {
		client.Close()
	}
	clear(s.clients)
}

// PollInterval is the least time between routine queries, each of which asks every host.
func (s *Scheduler) PollInterval() time.Duration { return 10 * time.Second }

var errNoHosts = errors.New("no SSH hosts are named; use --hosts or --hostfile")

// Describe lists the hosts that Submit would try, without connecting to any.
func (s *Scheduler) Describe(_ context.Context, request scheduler.Request) (string, error) {
	if len(s.hosts) == 0 {
		return "", errNoHosts
	}
	client := "the built-in SSH client"
	if len(s.command) > 0 {
		client = strings.Join(s.command, " ")
	}
	var text strings.Builder
	seats := s.seats(request)
	fmt.Fprintf(&text, "With %s, copy %s to each host and run it as a node:\n", client, request.Program)
	for i, host := range s.hosts {
		fmt.Fprintf(&text, "  %s", host.Destination)
		if host.Slots > 0 {
			fmt.Fprintf(&text, " slots=%d", host.Slots)
		}
		if i >= seats {
			text.WriteString(" (spare)")
		}
		text.WriteByte('\n')
	}
	if request.Nodes > seats {
		fmt.Fprintf(&text, "That is %d of the %d machines asked for.\n", seats, request.Nodes)
	}
	return text.String(), nil
}

// seats is the number of nodes that a request can get.
func (s *Scheduler) seats(request scheduler.Request) int {
	if request.Nodes <= 0 {
		return len(s.hosts)
	}
	return min(request.Nodes, len(s.hosts))
}

func (s *Scheduler) remote(command []string, to sshclient.Destination) *sshclient.Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.Join(command, "\x00")
	if s.clients[key] == nil {
		s.clients[key] = sshclient.New(command)
	}
	return s.clients[key].Host(to)
}
