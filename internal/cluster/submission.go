package cluster

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/scheduler"
)

const submissionPrefix = "submission."

func (d *Dir) claim(number int) string { return d.file(submissionPrefix + strconv.Itoa(number)) }

func (d *Dir) grant(number int) string { return filepath.Join(d.claim(number), "granted") }

// ClaimSubmission reserves the right to make the cluster's next submission, against other launchers.
func (d *Dir) ClaimSubmission(number int) error { return d.FS.Mkdir(d.claim(number), 0o700) }

// RecordSubmission stores what the scheduler granted for a claim, which may be nothing.
func (d *Dir) RecordSubmission(number int, submission scheduler.Submission) error {
	return vfs.Store(d.FS, d.grant(number), submission)
}

// Submissions lists what has been granted, and returns the next number to claim.
func (d *Dir) Submissions() ([]scheduler.Submission, int, error) {
	numbers, err := vfs.Numbered(d.FS, d.Path, submissionPrefix)
	if err != nil {
		return nil, 0, err
	}
	var submissions []scheduler.Submission
	for _, number := range numbers {
		submission, err := vfs.Load[scheduler.Submission](d.FS, d.grant(number))
		if err != nil && !vfs.Missing(err) {
			return nil, 0, err
		}
		if err == nil && submission.Name != "" {
			submissions = append(submissions, *submission)
		}
	}
	return submissions, slices.Max(append(numbers, 0)) + 1, nil
}

// PendingSince says whether a claim still waits for the scheduler's answer, and since when. Number 0 is
// the wait for the first claim.
func (d *Dir) PendingSince(number int) (time.Time, bool) {
	info, err := d.FS.Lstat(d.claim(number))
	if err != nil {
		return d.Created, true
	}
	granted, _ := vfs.Exists(d.FS, d.grant(number))
	return info.ModTime(), !granted
}
