package sshclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pkg/sftp"
)

// Upload writes a file on the host, whose directory should be private, and gives up when no data has
// moved for a while.
func (h *Host) Upload(ctx context.Context, path string, content *io.SectionReader) error {
	if !h.noSFTP.Load() {
		if err := h.uploadBySFTP(ctx, path, content); err == nil || ctx.Err() != nil {
			return err
		}
		// Start-up files that print corrupt SFTP's first packet, and some servers have no SFTP.
		h.noSFTP.Store(true)
	}
	return h.uploadByStdin(ctx, path, content)
}

func (h *Host) uploadBySFTP(ctx context.Context, path string, content *io.SectionReader) error {
	var client *sftp.Client
	s, err := h.open(ctx, sftpSubsystem, func(s *stream) (err error) {
		client, err = sftp.NewClientPipe(s.stdout, s.stdin, sftp.UseConcurrentWrites(true))
		return err
	})
	if err != nil {
		return err
	}
	defer s.close()
	return transfer(ctx, content, func(r io.Reader) error {
		file, err := client.Create(path)
		if err != nil {
			return err
		}
		_, err = file.ReadFromWithConcurrency(r, 0)
		return errors.Join(err, file.Close())
	})
}

// receiveFile means the same to sh, csh and fish. The path comes on the first line, so needs no quoting.
const receiveFile = `/bin/sh -c 'IFS= read -r marker && echo && echo "$marker" && IFS= read -r file && cat >"$file"'`

func (h *Host) uploadByStdin(ctx context.Context, path string, content *io.SectionReader) error {
	if strings.Contains(path, "\n") {
		return fmt.Errorf("cannot write %q without SFTP", path)
	}
	s, err := h.open(ctx, receiveFile, func(s *stream) error {
		sh := newShell(s)
		_, err := fmt.Fprintln(s.stdin, sh.marker)
		if err == nil {
			_, _, err = sh.readToMarker()
		}
		if err != nil {
			return s.explain(err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer s.close()
	return transfer(ctx, content, func(r io.Reader) error {
		_, err := io.Copy(s.stdin, io.MultiReader(strings.NewReader(path+"\n"), r))
		s.stdin.Close()
		<-s.ended
		if err = errors.Join(s.exit, err); err != nil {
			return s.explain(err)
		}
		return nil
	})
}

// transfer waits for send as long as it keeps reading.
func transfer(ctx context.Context, content *io.SectionReader, send func(io.Reader) error) error {
	ctx, timer, cancel := patience(ctx, replyTimeout)
	defer cancel()
	return abandonable(ctx, func() error {
		return send(progress{io.NewSectionReader(content, 0, content.Size()), timer})
	})
}

type progress struct {
	source io.Reader
	stall  *time.Timer
}

func (p progress) Read(b []byte) (int, error) {
	p.stall.Reset(replyTimeout)
	return p.source.Read(b)
}
