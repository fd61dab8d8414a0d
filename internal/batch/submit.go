package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/hrun/hrun/scheduler"
)

// An Array is one call of qsub or sbatch.
type Array struct {
	Request scheduler.Request
	Offset  int // how many nodes earlier arrays of the request hold
	Size    int
	Command []string
	Script  string // given on standard input
	// Reply matches the line that acknowledges the job. Its first group is the id.
	Reply *regexp.Regexp
	// Find looks for the job by name and returns its id, or "" if the scheduler does not list it.
	Find func(ctx context.Context) (string, error)
}

// String shows the submission as a shell would run it.
func (a Array) String() string {
	return Quote(a.Command...) + " <<'END'\n" + a.Script + "END\n"
}

// ErrUnanswered marks a submission that may or may not have reached the queue.
var ErrUnanswered = errors.New("the scheduler did not confirm the job, and it was not submitted again")

// lostWords are how qsub and sbatch say that the request left but no answer came.
var lostWords = regexp.MustCompile(`(?i)timed out|timeout|failed receiving|zero bytes|connection reset|unexpected message`)

// Check refuses what no batch scheduler can do. It lets Unshared pass: a batch scheduler carries no
// files, so nodes must see the program, and Dir with it, even when they see nothing else.
func Check(r scheduler.Request) error {
	if r.Nodes < 1 {
		return fmt.Errorf("cannot ask for %d nodes", r.Nodes)
	}
	return nil
}

// Submit runs the array's command exactly once and returns the job's id. The id is empty if the reply
// was lost and the job has already run.
func (c Client) Submit(ctx context.Context, a Array) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(a.Request.Dir, Label(a.Request.Name, a.Offset+1)+".sh"), []byte(a.String()), 0o600); err != nil {
		return "", err
	}
	lasting, cancel := outlast(ctx, 5*time.Second)
	defer cancel()
	stdout, err := c.run(lasting, a.Script, a.Command)
	if replies := a.Reply.FindAllStringSubmatch(stdout, -1); replies != nil && err == nil {
		return replies[len(replies)-1][1], nil
	}
	failure := &CommandError{Command: a.Command[0], Words: fmt.Sprintf("no job id in the reply %q", Summary(stdout))}
	if err != nil && !errors.As(err, &failure) {
		return "", err
	}
	lost := failure.Status <= 0 || lostWords.MatchString(failure.Words)
	// A site's wrapper can fail after submitting, so even a plain refusal is checked once.
	for try := 0; ; try++ {
		if id, _ := a.Find(ctx); id != "" || a.started() {
			return id, nil
		}
		if !lost {
			return "", failure
		}
		if try == len(c.Pauses) || !Sleep(ctx, c.Pauses[try]) {
			return "", fmt.Errorf("%w: %w", ErrUnanswered, failure)
		}
	}
}

// started reports whether any of the array's nodes has opened its log. It lists the directory, because
// asking NFS for a name too early can hide the file for a while.
func (a Array) started() bool {
	entries, _ := os.ReadDir(a.Request.Dir)
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	for n := a.Offset + 1; n <= a.Offset+a.Size; n++ {
		if present[filepath.Base(LogPath(a.Request, n))] {
			return true
		}
	}
	return false
}

// outlast returns a context that ends a while after ctx, so that an interrupted launcher still learns
// which job to cancel.
func outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return lasting, func() { stop(); cancel() }
}

// Settle ends a request that err cut short. Nodes already granted are worth more than the error.
func Settle(r scheduler.Request, submission scheduler.Submission, err error) (scheduler.Submission, error) {
	if submission.Nodes == 0 {
		return submission, err
	}
	Warn(r, fmt.Sprintf("got %d of %d machines: %v", submission.Nodes, r.Nodes, err))
	return submission, nil
}
