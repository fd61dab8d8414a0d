package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// family prints the ids of four descendants once they have settled: a child, an orphan, one in a session of
// its own and one without the environment. It ends when its input does.
const family = `
sleep 600 & echo $!
(sleep 600 & echo $!)
perl -MPOSIX -e 'setsid; $| = 1; print "$$\n"; sleep 600' &
env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' &
read -r _`

const scratchVariable = "PROC_TEST_WORKER_SCRATCH"

func TestMain(m *testing.M) {
	if scratch := os.Getenv(scratchVariable); scratch != "" {
		s, err := NewSupervisor(scratch)
		if err == nil {
			_, err = s.Start(shell(family, 0, 1, 2))
		}
		if err != nil {
			panic(err)
		}
		fmt.Println(os.Getpid())
		time.Sleep(time.Hour)
	}
	os.Exit(m.Run())
}

func shell(script string, files ...uintptr) Command {
	return Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ(), Files: files}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readIDs(t *testing.T, r io.Reader, n int) []int {
	t.Helper()
	pids, lines := make([]int, n), bufio.NewReader(r)
	for i := range pids {
		if _, err := fmt.Fscanln(lines, &pids[i]); err != nil || !alive(pids[i]) {
			t.Fatalf("process %d of the family did not start: %v", i, err)
		}
	}
	return pids
}

func startFamily(t *testing.T, s *Supervisor) (p *Process, stdin *Pipe, pids []int) {
	t.Helper()
	stdin, err := PipeTo(0)
	must(t, err)
	stdout, err := PipeFrom(0)
	must(t, err)
	t.Cleanup(stdin.Close)
	t.Cleanup(stdout.Close)
	p, err = s.Start(shell(family, stdin.Theirs(), stdout.Theirs(), 2))
	must(t, err)
	stdout.CloseTheirs()
	return p, stdin, readIDs(t, stdout, 4)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until", what)
		}
	}
}

func awaitDeath(t *testing.T, pids []int) {
	t.Helper()
	await(t, fmt.Sprint(pids, " are gone"), func() bool { return !slices.ContainsFunc(pids, alive) })
}

func TestSweepKillsItsOwnDescendantsOnly(t *testing.T) {
	s, err := NewSupervisor("")
	must(t, err)
	defer s.Close()
	for _, age := range []time.Duration{0, time.Hour} { // An old process's descendants are looked for in another way.
		p, stdin, pids := startFamily(t, s)
		_, _, others := startFamily(t, s)
		p.born = p.born.Add(-age)
		stdin.CloseOurs()
		_, err = p.Wait()
		if must(t, err); !p.Sweep() {
			t.Error("the sweep found nothing")
		}
		awaitDeath(t, pids)
		if slices.ContainsFunc(others, func(pid int) bool { return !alive(pid) }) {
			t.Error("the sweep killed another task's process")
		}
	}
}

func TestCloseKillsEverything(t *testing.T) {
	s, err := NewSupervisor("")
	must(t, err)
	p, _, pids := startFamily(t, s)
	must(t, s.Close())
	if exit, err := p.Wait(); err != nil || !exit.Killed || exit.Signal != syscall.SIGKILL {
		t.Errorf("the process ended with %+v, %v", exit, err)
	}
	awaitDeath(t, pids)
	if _, err := s.Start(shell("sleep 600")); err == nil {
		t.Error("a closed supervisor started a process")
	}
}

func TestNothingOutlivesAKilledWorker(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), "scratch dir")
	must(t, os.MkdirAll(filepath.Join(scratch, "attempt"), 0o700))
	worker := exec.Command(os.Args[0])
	worker.Env = append(os.Environ(), scratchVariable+"="+scratch)
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := worker.StdinPipe()
	must(t, err)
	stdout, err := worker.StdoutPipe()
	must(t, err)
	must(t, worker.Start())
	pids := readIDs(t, stdout, 5)
	must(t, syscall.Kill(-worker.Process.Pid, syscall.SIGKILL))
	awaitDeath(t, pids)
	await(t, "scratch is removed", func() bool {
		_, err := os.Stat(scratch)
		return err != nil
	})
	_ = worker.Wait()
}

func TestAProcessThatLeavesNothing(t *testing.T) {
	p, err := Nested().Start(shell("exit 3"))
	must(t, err)
	if exit, err := p.Wait(); err != nil || exit.Status != 3 || exit.Killed || p.Sweep() {
		t.Errorf("the process ended with %+v, %v, or seemed to leave another", exit, err)
	}
}
