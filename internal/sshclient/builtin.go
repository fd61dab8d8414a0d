package sshclient

import (
	"context"

	"golang.org/x/crypto/ssh"
)

// builtin is the transport that speaks SSH itself, over one connection to each host.
type builtin struct {
	life     context.Context
	children *children
	keyring  keyring

	resolving  gate
	settings   table[Destination, *resolution]
	links      table[string, *link]
	handshakes table[string, gate] // by server
}

func newBuiltin(life context.Context, children *children) *builtin {
	return &builtin{life: life, children: children, keyring: keyring{ask: askTerminal}, resolving: make(gate, 16)}
}

func (t *builtin) open(ctx context.Context, to Destination, command string, greet func(*stream) error) (*stream, error) {
	client, err := t.connect(ctx, to)
	if err != nil {
		return nil, err
	}
	inUse, release := context.WithCancel(t.life)
	s := &stream{close: release, ended: make(chan struct{})}
	err = await(ctx, replyTimeout, func() error {
		session, err := client.NewSession()
		if err != nil {
			return err
		}
		context.AfterFunc(inUse, func() { session.Close() })
		if err := startSession(session, s, command); err != nil {
			return err
		}
		return greet(s)
	})
	if err != nil {
		release()
		return nil, err
	}
	return s, nil
}

func startSession(session *ssh.Session, s *stream, command string) (err error) {
	if s.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	if s.stdout, err = session.StdoutPipe(); err != nil {
		return err
	}
	if command == sftpSubsystem {
		return session.RequestSubsystem(command)
	}
	session.Stderr = &s.stderr
	if err := session.Start(command); err != nil {
		return err
	}
	go func() {
		s.exit = session.Wait()
		close(s.ended)
	}()
	return nil
}
