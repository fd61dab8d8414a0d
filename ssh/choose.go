package ssh

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/internal/hostlist"
	"github.com/hrun/hrun/internal/sshclient"
	"github.com/hrun/hrun/scheduler"
)

const (
	// lookahead is how many spares are tried at once, so that a run of dead ones costs one wait.
	lookahead = 32
	// maxReasons keeps the error short when every host fails.
	maxReasons = 5
)

// errMayHaveStarted marks a failure after which the seat cannot be given to another host.
var errMayHaveStarted = errors.New("a node may have started there, and will end by itself")

// A candidate is a host that a request may use.
type candidate struct {
	hostlist.Host
	remote *sshclient.Host
	greet  func() error // connects and checks the platform, once
	err    error        // why it was passed over
}

// fill calls use, concurrently, on a host for each of the request's seats, and on a spare in place of
// each host that fails. It returns the number of seats filled, which is 0 only with an error.
func (s *Scheduler) fill(ctx context.Context, request scheduler.Request, use func(seat int, c *candidate) error) (int, error) {
	if len(s.hosts) == 0 {
		return 0, errNoHosts
	}
	greetings, stopGreeting := context.WithCancel(ctx)
	defer stopGreeting()
	candidates := s.candidates(greetings, request.Dir)
	seats := s.seats(request)

	var mu sync.Mutex
	spares, filled := candidates[seats:], 0
	nextSpare := func() *candidate {
		mu.Lock()
		defer mu.Unlock()
		if len(spares) == 0 {
			return nil
		}
		for _, c := range spares[:min(lookahead, len(spares))] {
			go func() { _ = c.greet() }()
		}
		c := spares[0]
		spares = spares[1:]
		return c
	}
	var all sync.WaitGroup
	for seat, first := range candidates[:seats] {
		all.Go(func() {
			for c := first; c != nil; c = nextSpare() {
				if c.err = c.greet(); c.err == nil {
					c.err = use(seat, c)
				}
				if c.err == nil {
					mu.Lock()
					filled++
					mu.Unlock()
				}
				if c.err == nil || ctx.Err() != nil || errors.Is(c.err, errMayHaveStarted) {
					return
				}
			}
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	failed := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.err == nil })
	if filled == 0 {
		return 0, noUsableHost(failed)
	}
	for _, c := range failed {
		if s.unusable[c.Destination] == nil {
			s.unusable[c.Destination] = c.err
			batch.Warn(request, fmt.Sprintf("skipping %s: %v", c.Destination, c.err))
		}
	}
	return filled, nil
}

func noUsableHost(failed []*candidate) error {
	errs := []error{errors.New("no SSH host can be used:")} //nolint:staticcheck // the list follows
	for _, c := range failed[:min(maxReasons, len(failed))] {
		errs = append(errs, fmt.Errorf("  %s: %w", c.Destination, c.err))
	}
	if len(failed) > maxReasons {
		errs = append(errs, fmt.Errorf("  and %d more", len(failed)-maxReasons))
	}
	return errors.Join(errs...)
}

// candidates returns the hosts in the order to try them. Where dir has had nodes before, that is:
// hosts not used yet, those whose nodes have ended, those with a live node, and those that do not answer.
func (s *Scheduler) candidates(ctx context.Context, dir string) []*candidate {
	// An unreadable record only costs the preference.
	earlier, _ := loadNodes(dir, "")
	s.ask(ctx, earlier, "survey")
	rank := map[sshclient.Destination]int{}
	for _, n := range earlier {
		switch {
		case n.Ended:
			rank[n.Host] = max(rank[n.Host], 1)
		case n.doubt == nil:
			rank[n.Host] = max(rank[n.Host], 2)
		default:
			rank[n.Host] = 3
		}
	}
	var candidates []*candidate
	for _, host := range s.hosts {
		c := &candidate{Host: host, remote: s.remote(s.command, host.Destination)}
		known := s.unusable[host.Destination]
		c.greet = sync.OnceValue(func() error {
			if known != nil {
				return known
			}
			return checkPlatform(ctx, c.remote)
		})
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return rank[a.Destination] - rank[b.Destination] })
	return candidates
}

// goArchitectures has the machine names of uname that differ from Go's.
var goArchitectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386",
	"armv6l": "arm", "armv7l": "arm", "loongarch64": "loong64",
}

func checkPlatform(ctx context.Context, remote *sshclient.Host) error {
	uname, err := remote.Run(ctx, "uname -sm 2>/dev/null")
	if err != nil {
		return err
	}
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	if system != runtime.GOOS || machine != runtime.GOARCH && goArchitectures[machine] != runtime.GOARCH {
		return fmt.Errorf("it is %.40q, and this hrun is built for %s/%s", uname, runtime.GOOS, runtime.GOARCH)
	}
	return nil
}
