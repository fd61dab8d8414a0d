package batch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hrun/hrun/internal/schedulertest"
	"github.com/hrun/hrun/scheduler"
)

func TestQuotedWordsSurviveTheShell(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("a é'\"\\$`#\n\t*~!;{,}=%")))
	var words []string
	for seed := range 300 {
		words = append(words, word.Example(seed))
	}
	quoted := Quote(words...)
	printed, err := exec.Command("sh", "-c", `printf '%s\0' `+quoted).Output()
	if got := strings.Split(string(printed), "\x00"); err != nil || !slices.Equal(got[:len(got)-1], words) {
		t.Errorf("the shell read %q, %v, want %q", got, err, words)
	}
	if strings.Contains(quoted, "\n#") {
		t.Error("a line could be taken for a directive")
	}
}

func TestArgs(t *testing.T) {
	got := Args(scheduler.Request{Args: []string{"-pe smp 4", "--comment=a b", "-A", "my project"}})
	if want := []string{"-pe", "smp", "4", "--comment=a b", "-A", "my project"}; !slices.Equal(got, want) {
		t.Errorf("Args = %q, want %q", got, want)
	}
}

func testClient() Client {
	c := NewClient(func(string) bool { return false })
	c.Pauses = []time.Duration{0, 0}
	return c
}

// testArray is found by the nth search, and earlier searches fail.
func testArray(t *testing.T, foundBy int) Array {
	searches := 0
	return Array{
		Request: scheduler.Request{Name: "job", Dir: t.TempDir()}, Offset: 2, Size: 2,
		Command: []string{"submit"}, Reply: regexp.MustCompile(`(?m)^(\d+)$`),
		Find: func(context.Context) (string, error) {
			if searches++; searches == foundBy {
				return "found", nil
			}
			return "", errors.New("no answer")
		},
	}
}

func TestSubmitRunsItsCommandOnce(t *testing.T) {
	const timedOut = "echo 'Socket timed out on send/recv operation' >&2; exit 1"
	for name, test := range map[string]struct {
		script, log string
		foundBy     int
		id, words   string
		unanswered  bool
	}{
		"noisy reply":            {script: "echo 'quota 90 of 100'; echo 12; echo 13 >&2; echo thanks", id: "12"},
		"refused":                {script: "echo 'no such queue' >&2; exit 2", foundBy: 2, words: "submit exited with status 2: no such queue"},
		"wrapper fails after":    {script: "exit 1", foundBy: 1, id: "found"},
		"lost and found late":    {script: timedOut, foundBy: 3, id: "found"},
		"killed":                 {script: "kill -KILL $$", foundBy: 2, id: "found"},
		"lost and over already":  {script: timedOut, log: "job.4.log"},
		"lost for good":          {script: timedOut, log: "job.2.log", words: "Socket timed out", unanswered: true},
		"success without any id": {script: "echo fine", words: `no job id in the reply "fine"`, unanswered: true},
	} {
		t.Run(name, func(t *testing.T) {
			calls, a := schedulertest.StandIn(t, "submit", test.script), testArray(t, test.foundBy)
			if test.log != "" {
				if err := os.WriteFile(filepath.Join(a.Request.Dir, test.log), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			id, err := testClient().Submit(t.Context(), a)
			if id != test.id || (err != nil) != (test.words != "") || errors.Is(err, ErrUnanswered) != test.unanswered ||
				err != nil && !strings.Contains(err.Error(), test.words) {
				t.Errorf("Submit = %q, %v, want %q, %q", id, err, test.id, test.words)
			}
			if n := len(calls()); n != 1 {
				t.Errorf("the command ran %d times", n)
			}
		})
	}
}

func TestHungCommandTimesOut(t *testing.T) {
	c := testClient()
	c.Timeout = 50 * time.Millisecond
	if _, err := c.Run(t.Context(), "sh", "-c", "sleep 600; true"); err == nil || !strings.Contains(err.Error(), "no answer within 50ms") {
		t.Errorf("Run = %v, want a time-out", err)
	}
}

func TestInterruptedSubmitStillLearnsTheID(t *testing.T) {
	release := filepath.Join(t.TempDir(), "release")
	calls := schedulertest.StandIn(t, "submit", "until [ -e "+Quote(release)+" ]; do sleep 0.01; done; echo 12")
	ctx, cancel := context.WithCancel(t.Context())
	a, result := testArray(t, 0), make(chan string)
	go func() {
		id, _ := testClient().Submit(ctx, a)
		result <- id
	}()
	schedulertest.Await(t, func() error {
		if calls() == nil {
			return errors.New("the command has not started")
		}
		return nil
	})
	cancel()
	if err := os.WriteFile(release, nil, 0o600); err != nil {
		t.Error(err)
	}
	if id := <-result; id != "12" {
		t.Errorf("id = %q, want 12", id)
	}
}

func TestMissingCommandSaysWhatToDo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := testClient().Submit(t.Context(), testArray(t, 1)); err == nil || !strings.Contains(err.Error(), "a host that can submit") {
		t.Errorf("Submit = %v", err)
	}
}
