package sshclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// identities returns the keys to offer. A server hears only six by default, so the order is: those
// named in the configuration, the agent's, the default files, and last those that need a passphrase.
// The agent is used until ctx ends.
func identities(ctx context.Context, s *settings, unlock func(path string, pem []byte) (ssh.Signer, error)) []ssh.Signer {
	held := agentKeys(ctx, s)
	var ready, locked []ssh.Signer
	var certificates []string
	for _, name := range s.values["certificatefile"] {
		certificates = append(certificates, s.path(name))
	}
	for _, name := range s.values["identityfile"] {
		path := s.path(name)
		certificates = append(certificates, path+"-cert.pub")
		pem, _ := os.ReadFile(path)
		key, err := ssh.ParsePrivateKey(pem)
		if err == nil {
			ready = append(ready, key)
			continue
		}
		public := cmp.Or(readPublicKey(path+".pub"), readPublicKey(path))
		encrypted, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err)
		if isEncrypted {
			public = cmp.Or(encrypted.PublicKey, public)
		}
		if i := slices.IndexFunc(held, signsFor(public)); i >= 0 {
			ready = append(ready, held[i])
		} else if isEncrypted && public != nil {
			locked = append(locked, lockedKey{public, func() (ssh.Signer, error) { return unlock(path, pem) }})
		} else if isEncrypted && len(held)+len(ready) == 0 {
			// An old PEM file hides even its public half, so it may be one of the agent's.
			if key, err := unlock(path, pem); err == nil {
				locked = append(locked, key)
			}
		}
	}
	if s.get("identitiesonly") == "yes" {
		held = nil
	}
	keys := slices.Concat(ready, held, locked)
	if !slices.ContainsFunc(defaultIdentities, func(name string) bool { return !slices.Contains(s.values["identityfile"], name) }) {
		keys = slices.Concat(held, ready, locked)
	}
	return withCertificates(keys, certificates)
}

// withCertificates puts each key's certificates before it, and drops repeated keys.
func withCertificates(keys []ssh.Signer, paths []string) []ssh.Signer {
	var offered []ssh.Signer
	offer := func(key ssh.Signer) {
		if !slices.ContainsFunc(offered, signsFor(key.PublicKey())) {
			offered = append(offered, key)
		}
	}
	var certificates []*ssh.Certificate
	for _, path := range paths {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			certificates = append(certificates, certificate)
		}
	}
	for _, key := range keys {
		for _, certificate := range certificates {
			if certified, err := ssh.NewCertSigner(certificate, key); err == nil {
				offer(certified)
			}
		}
		offer(key)
	}
	return offered
}

func signsFor(public ssh.PublicKey) func(ssh.Signer) bool {
	return func(key ssh.Signer) bool {
		return public != nil && bytes.Equal(key.PublicKey().Marshal(), public.Marshal())
	}
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

// agentKeys returns none if the agent is gone, as it is in a terminal session that outlived its login.
func agentKeys(ctx context.Context, s *settings) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if named := s.values["identityagent"]; len(named) > 0 && named[0] != "SSH_AUTH_SOCK" {
		socket = s.path(s.get("identityagent"))
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(s.connectTimeout() / 3))
	keys, _ := agent.NewClient(conn).Signers()
	_ = conn.SetDeadline(time.Time{})
	return keys
}

// A lockedKey asks for its passphrase only once a server has said that it would accept the key.
type lockedKey struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (k lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	key, err := k.unlock()
	if err != nil {
		return nil, err
	}
	if chooser, ok := key.(ssh.AlgorithmSigner); ok {
		return chooser.SignWithAlgorithm(random, data, algorithm)
	}
	return key.Sign(random, data)
}
