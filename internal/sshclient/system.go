package sshclient

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// system is the transport that runs OpenSSH's client, or a program that takes its arguments.
type system struct {
	command  []string
	children *children
	// handshakes is for all hosts together, since any of them may lie behind one jump host.
	handshakes gate
}

// The client exits with 255 whatever went wrong, so only its words tell these cases apart.
var saidDropped = regexp.MustCompile(`_exchange_identification: .*(closed|reset)`)

func (t *system) open(ctx context.Context, to Destination, command string, greet func(*stream) error) (*stream, error) {
	options := []string{"-o", "ClearAllForwardings=yes"}
	if command == sftpSubsystem {
		options = append(options, "-s")
	}
	return t.start(ctx, to, options, command, greet)
}

func (t *system) start(ctx context.Context, to Destination, options []string, command string, greet func(*stream) error) (*stream, error) {
	// The first value of an option wins, so the user's command can override these.
	argv := slices.Concat(t.command, options, []string{
		"-T", "-x", "-o", "BatchMode=yes", "-o", "ControlMaster=no",
		"-o", fmt.Sprintf("ConnectTimeout=%.0f", connectTimeout.Seconds()),
		"-o", fmt.Sprintf("ServerAliveInterval=%.0f", keepaliveInterval.Seconds()),
		"-o", fmt.Sprintf("ServerAliveCountMax=%d", keepaliveMisses),
	}, to.arguments(), []string{command})
	return retryDrops(ctx, func() (*stream, error) {
		if err := t.handshakes.enter(ctx); err != nil {
			return nil, err
		}
		defer t.handshakes.leave()
		s, err := t.children.start(argv)
		if err != nil {
			return nil, refusef("cannot run the SSH command: %v", err)
		}
		if err := await(ctx, replyTimeout, func() error { return greet(s) }); err != nil {
			s.close()
			<-s.ended
			return nil, diagnose(to, s.stderr.String(), err)
		}
		return s, nil
	})
}

func diagnose(to Destination, said string, err error) error {
	switch {
	case strings.Contains(said, "REMOTE HOST IDENTIFICATION HAS CHANGED"):
		return refusef("its host key has changed, which may be an attack; run `%s` to see what to do", to.loginCommand())
	case strings.Contains(said, "Host key verification failed"):
		return refusef("its host key is not known; %s", acceptKeyAdvice(to))
	case strings.Contains(said, "Permission denied ("), strings.Contains(said, "Too many authentication failures"):
		return refusef("%s; `%s` must work without a prompt, so run ssh-add or kinit first", lastWords(said), to.loginCommand())
	case saidDropped.MatchString(said):
		return fmt.Errorf("%w: %s", errDropped, lastWords(said))
	}
	return err
}
