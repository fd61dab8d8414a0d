package ssh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/internal/sshtest"
)

func TestSparesReplaceUnusableHosts(t *testing.T) {
	user := sshtest.NewUser(t)
	dead := sshtest.ClosedPort(t)
	foreign := user.Serve(t, sshtest.Options{Bin: binWith(t, "uname", "echo Linux sparc64")})
	_, hosts := serve(t, user, 2, sshtest.Options{})
	request, warnings := newRequest(t, 1, schedulertest.Linger)
	submit(t, newScheduler(t, dead, foreign.Address, hosts[0], hosts[1]), request)
	wantHosts(t, request, hosts[0])
	wantWarnings(t, *warnings, "skipping "+dead, foreign.Address+`: it is "Linux sparc64"`)
}

func TestHowManyHostsAreTaken(t *testing.T) {
	servers, hosts := serve(t, sshtest.NewUser(t), 2, sshtest.Options{})
	s := newScheduler(t, hosts...)
	request, warnings := newRequest(t, 1, "")
	submit(t, s, request)
	wantHosts(t, request, hosts[0])
	wantWarnings(t, *warnings)
	if servers[1].Connections.Load() != 0 {
		t.Error("a spare that was not needed got a connection")
	}

	request, warnings = newRequest(t, 0, "")
	submit(t, s, request)
	wantHosts(t, request, hosts...)
	wantWarnings(t, *warnings)

	request, warnings = newRequest(t, 5, "")
	if granted := submit(t, s, request)[0].Nodes; granted != 2 {
		t.Errorf("%d nodes granted, want 2", granted)
	}
	wantWarnings(t, *warnings, "2 of the 5")
}

func TestNoUsableHostIsAnErrorWithTheReasons(t *testing.T) {
	sshtest.NewUser(t)
	dead := sshtest.ClosedPort(t)
	request, _ := newRequest(t, 0, "")
	_, err := newScheduler(t, dead).Submit(t.Context(), request)
	wantError(t, err, dead+": dial tcp")
}

func TestAHostThatCannotReadTheTicketIsLeftClean(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	request, _ := newRequest(t, 0, "")
	must(t, os.Remove(request.Ticket))
	_, err := newScheduler(t, server.Address).Submit(t.Context(), request)
	wantError(t, err, "does it share that filesystem?")
	if left := staged(t, server, "*/node.*"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

func TestOnlyAHostWithItsOwnSlotsSetsThem(t *testing.T) {
	_, hosts := serve(t, sshtest.NewUser(t), 2, sshtest.Options{})
	request, _ := newRequest(t, 0, `echo "slots=${HRUN_NODE_SLOTS-unset}."`)
	request.Slots = 2
	submit(t, newScheduler(t, "7/"+hosts[0], hosts[1]), request)
	schedulertest.AwaitLog(t, request, 1, "slots=7.")
	schedulertest.AwaitLog(t, request, 2, "slots=unset.")
}

func TestALaterRequestPrefersHostsWithoutALiveNode(t *testing.T) {
	_, hosts := serve(t, sshtest.NewUser(t), 3, sshtest.Options{})
	first, _ := newRequest(t, 2, `[ "${HRUN_NODE##*.}" = 2 ] || exec sleep 300`)
	s := newScheduler(t, hosts...)
	submissions := submit(t, s, first)
	awaitNodes(t, s, submissions, 1)
	second := first
	second.Name, second.Nodes = "again", 3
	submit(t, newScheduler(t, hosts...), second)
	wantHosts(t, second, hosts[2], hosts[1], hosts[0])
}

func TestARefusedTunnelIsOnlyAWarning(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	request, warnings := newRequest(t, 0, `echo "tunnel=${HRUN_NODE_TUNNEL-unset}"`)
	request.Tunnel = sshtest.ClosedPort(t)
	submit(t, newScheduler(t, server.Address), request)
	wantWarnings(t, *warnings, "no tunnel")
	schedulertest.AwaitLog(t, request, 1, "tunnel=unset")
}

func TestAnUnsharedNodeLeavesItsLastOutputAndNothingElse(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	for ticket, want := range map[string]string{
		"echo broken >&2; exit 3":                  "broken\nhrun: the node ended with status 3\n",
		"echo doomed; kill -KILL $$":               "doomed\nhrun: the node ended with status 137\n",
		"printf '%0200000d\\n' 0; echo last words": "000\nlast words\n",
	} {
		request, _ := newRequest(t, 0, ticket)
		request.Unshared = true
		submit(t, newScheduler(t, server.Address), request)
		if log := schedulertest.AwaitLog(t, request, 1, want); len(log) > 64<<10 {
			t.Errorf("the log has %d bytes", len(log))
		}
		if left := staged(t, server, "*/node.*"); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	}
}

func TestTheNextNodeRemovesTheTicketThatACrashLeft(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	s := newScheduler(t, server.Address)
	request, _ := newRequest(t, 0, schedulertest.Linger)
	request.Unshared = true
	submit(t, s, request)
	live := nodesOf(t, request)[0].Private
	crashed := live + "0"
	must(t, os.Mkdir(crashed, 0o700))
	must(t, os.WriteFile(filepath.Join(crashed, "owners"), []byte("1 an-earlier-boot:5\n"), 0o600))

	next, _ := newRequest(t, 0, "")
	submit(t, s, next)
	if _, err := os.Stat(crashed); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the crashed node's directory: %v", err)
	}
	if text, err := os.ReadFile(filepath.Join(live, "ticket")); !strings.Contains(string(text), schedulertest.Linger) {
		t.Errorf("the live node's ticket: %q, %v", text, err)
	}
}

func TestAnInterruptedSubmitStopsWhatItStarted(t *testing.T) {
	servers, hosts := serve(t, sshtest.NewUser(t), 2, sshtest.Options{})
	servers[1].Silent.Store(true)
	request, _ := newRequest(t, 0, schedulertest.Linger)
	ctx, interrupt := context.WithCancel(t.Context())
	s, result := newScheduler(t, hosts...), make(chan error)
	go func() {
		_, err := s.Submit(ctx, request)
		result <- err
	}()
	schedulertest.AwaitLog(t, request, 1, "lingering")
	interrupt()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want the interruption", err)
	}
	schedulertest.Await(t, func() error {
		if syscall.Kill(nodesOf(t, request)[0].PID, 0) == nil {
			return errors.New("the node is alive")
		}
		return nil
	})
}
