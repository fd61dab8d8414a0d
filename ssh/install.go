package ssh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hrun/hrun/internal/sshclient"
)

// maxUploads shares the launcher's network among few enough hosts that none of them stalls.
const maxUploads = 8

// An installer puts one program on many hosts.
type installer struct {
	file    *os.File
	content *io.SectionReader
	version string
	parents []string // for stage in remote.sh, best first

	// uploads admits one host at first, since on a shared home its copy serves all the others.
	uploads *semaphore.Weighted
	widen   func()
}

func newInstaller(program, remoteDir string) (*installer, error) {
	file, err := os.Open(program)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		file.Close()
		return nil, err
	}
	in := &installer{
		file: file, content: io.NewSectionReader(file, 0, size), version: fmt.Sprintf("%.12x", hash.Sum(nil)),
		parents: []string{"cache", "/var/tmp", "tmp"},
		uploads: semaphore.NewWeighted(maxUploads),
	}
	if remoteDir != "" {
		if !path.IsAbs(remoteDir) {
			remoteDir = "./" + strings.TrimPrefix(remoteDir+"/", "~/")
		}
		in.parents = append([]string{remoteDir}, in.parents...)
	}
	in.uploads.TryAcquire(maxUploads - 1)
	in.widen = sync.OnceFunc(func() { in.uploads.Release(maxUploads - 1) })
	return in, nil
}

// A site is a node's private directory on its host, beside a program that runs.
type site struct {
	private string
	// passedOver says why it is not in the first of the parents.
	passedOver error
}

func (s site) program() string { return path.Join(path.Dir(s.private), "hrun") }

// remove is for a site whose node did not start. If it fails, the host's next node does it.
func (s site) remove(ctx context.Context, remote *sshclient.Host) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_, _ = remote.Run(ctx, call("rm -rf", s.private))
}

func (in *installer) prepare(ctx context.Context, remote *sshclient.Host, label string) (site, error) {
	var s site
	var reasons []string
	for _, parent := range in.parents {
		var err error
		if s.private, err = remote.Run(ctx, call("stage", parent, in.version, label)); err == nil {
			if !strings.HasSuffix(s.private, "."+label) || !path.IsAbs(s.private) {
				return site{}, fmt.Errorf("its shell answered %.200q in place of a directory", s.private)
			}
			if err = in.install(ctx, remote, s); err == nil {
				return s, nil
			}
			s.remove(ctx, remote)
		} else if !scriptFailed(err) {
			return site{}, err
		}
		if s.passedOver == nil {
			s.passedOver = err
		}
		reasons = append(reasons, err.Error())
	}
	return site{}, fmt.Errorf("no place for the program (%s); name one in the setting remote_dir", strings.Join(reasons, "; "))
}

func (in *installer) install(ctx context.Context, remote *sshclient.Host, s site) error {
	size := strconv.FormatInt(in.content.Size(), 10)
	check := func() error {
		_, err := remote.Run(ctx, call("runs", s.program(), size))
		return err
	}
	if err := check(); !scriptFailed(err) {
		return err
	}
	if err := in.uploads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer in.uploads.Release(1)
	defer in.widen()
	if err := check(); !scriptFailed(err) {
		return err
	}
	upload := path.Join(s.private, "hrun")
	if err := remote.Upload(ctx, upload, in.content); err != nil {
		return err
	}
	_, err := remote.Run(ctx, call("install", upload, s.program(), size))
	return err
}

// scriptFailed tells a script's own failure from a lost connection.
func scriptFailed(err error) bool {
	_, failed := errors.AsType[*sshclient.ScriptError](err)
	return failed
}
