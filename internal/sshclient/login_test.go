package sshclient

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hrun/hrun/internal/sshtest"
)

func TestConfigurationIsReadWithoutTheSSHProgram(t *testing.T) {
	user := sshtest.NewUser(t)
	server := user.Serve(t, sshtest.Options{Accepts: user.WriteKey(t, "me key", "").PublicKey()})
	address, port, _ := net.SplitHostPort(server.Address)
	user.Append(t, "more", fmt.Sprintf("Host lab\nHostName %s\nPort %s\nUser me", address, port))
	user.Append(t, "config", fmt.Sprintf("Include %s/more\nHost *\nIdentityFile \"~/.ssh/%%r key\"", user.Dir))
	wantOutput(t, hostAt(t, newClient(t), "lab"), "echo in", "in")
}

func TestARejectedKeyIsNotTriedAgain(t *testing.T) {
	other := sshtest.NewKey(t)
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{Accepts: other.PublicKey()})
	host := hostAt(t, newClient(t), server.Address)
	for range 3 {
		wantFailure(t, host, true, "was refused", "--ssh-command ssh")
	}
	if n := server.Connections.Load(); n != 1 {
		t.Errorf("%d connections, want 1", n)
	}
}

func TestAProxyJumpLoopIsRefused(t *testing.T) {
	closed := sshtest.ClosedPort(t)
	sshtest.NewUser(t).Append(t, "config", "ProxyJump "+closed)
	wantFailure(t, hostAt(t, newClient(t), closed), true, "ProxyJump none")
}

func TestHostKeys(t *testing.T) {
	key := sshtest.NewKey(t)
	other := sshtest.NewKey(t)
	public := func(s ssh.Signer) string { return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.PublicKey()))) }
	for _, test := range []struct{ name, known, config, refusal string }{
		{"among malformed lines", "rubbish\nHOST ssh-rsa AAAA\nHOST " + public(key) + "\r", "", ""},
		{"under port 22", "127.0.0.1 " + public(key), "", ""},
		{"under an alias", "lab " + public(key), "HostKeyAlias lab", ""},
		{"unknown", "", "", "is not known; run `ssh -p "},
		{"unknown, in a ruined file", "rubbish", "", "no valid entries"},
		{"unknown, with another key on port 22", "127.0.0.1 " + public(other), "", "is not known"},
		{"changed", "HOST " + public(other), "", "has changed"},
		{"changed, without strict checks", "HOST " + public(other), "StrictHostKeyChecking no", "ssh-keygen -f"},
		{"revoked", "HOST " + public(key) + "\n@revoked * " + public(key), "", "revoked"},
	} {
		t.Run(test.name, func(t *testing.T) {
			user := sshtest.NewUser(t)
			server := user.Serve(t, sshtest.Options{HostKey: key})
			user.Append(t, "known_hosts", strings.ReplaceAll(test.known, "HOST", knownhosts.Normalize(server.Address)))
			user.Append(t, "config", test.config)
			if host := hostAt(t, newClient(t), server.Address); test.refusal == "" {
				wantOutput(t, host, "echo in", "in")
			} else {
				wantFailure(t, host, true, test.refusal)
			}
		})
	}
}

func TestANewHostKeyIsRecordedWhereConfigured(t *testing.T) {
	user := sshtest.NewUser(t)
	key := sshtest.NewKey(t)
	server := user.Serve(t, sshtest.Options{HostKey: key})
	must(t, os.WriteFile(filepath.Join(user.Dir, "known_hosts"), []byte("# no last newline"), 0o600))
	user.Append(t, "config", "StrictHostKeyChecking accept-new\nHashKnownHosts yes")
	wantOutput(t, hostAt(t, newClient(t), server.Address), "echo new", "new")
	must(t, os.Remove(filepath.Join(user.Dir, "config")))
	wantOutput(t, hostAt(t, newClient(t), server.Address), "echo known", "known")
	if text, _ := os.ReadFile(filepath.Join(user.Dir, "known_hosts")); !strings.Contains(string(text), "newline\n|1|") {
		t.Errorf("known_hosts = %q, want a hashed line after the old one", text)
	}
}

func TestAHostCertificateMustNameTheHost(t *testing.T) {
	user := sshtest.NewUser(t)
	for principal, valid := range map[string]bool{"127.0.0.1": true, "elsewhere": false} {
		authority := sshtest.NewKey(t)
		key := sshtest.NewKey(t)
		certificate := &ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
		must(t, certificate.SignCert(rand.Reader, authority))
		certified, err := ssh.NewCertSigner(certificate, key)
		must(t, err)
		user.Append(t, "known_hosts", "@cert-authority 127.* "+string(ssh.MarshalAuthorizedKey(authority.PublicKey())))
		if host := hostAt(t, newClient(t), user.Serve(t, sshtest.Options{HostKey: certified}).Address); valid {
			wantOutput(t, host, "echo in", "in")
		} else {
			wantFailure(t, host, true, "certificate is not valid")
		}
	}
}

func TestPassphraseIsAskedOnceAndOnlyIfNeeded(t *testing.T) {
	user := sshtest.NewUser(t)
	encrypted := user.WriteKey(t, "id_rsa", "secret")
	client, answers := newClient(t), []string{"mistyped", "secret"}
	client.transport.(*builtin).keyring.ask = func(context.Context, string) ([]byte, error) {
		answer := answers[0]
		answers = answers[1:]
		return []byte(answer), nil
	}
	wantOutput(t, hostAt(t, client, user.Serve(t, sshtest.Options{}).Address), "echo in", "in")
	if len(answers) != 2 {
		t.Error("asked for the passphrase of a key that the server does not accept")
	}
	var all sync.WaitGroup
	for range 4 {
		host := hostAt(t, client, user.Serve(t, sshtest.Options{Accepts: encrypted.PublicKey()}).Address)
		all.Go(func() { wantOutput(t, host, "echo in", "in") })
	}
	all.Wait()
	if len(answers) != 0 {
		t.Errorf("the answers %q are left", answers)
	}
}

func TestAnEncryptedKeyWithoutItsPublicHalf(t *testing.T) {
	user := sshtest.NewUser(t)
	key := user.WriteKey(t, "id_rsa", "secret")
	must(t, os.Remove(filepath.Join(user.Dir, "id_rsa.pub")))
	client := newClient(t)
	client.transport.(*builtin).keyring.ask = func(context.Context, string) ([]byte, error) { return []byte("secret"), nil }
	wantOutput(t, hostAt(t, client, user.Serve(t, sshtest.Options{Accepts: key.PublicKey()}).Address), "echo in", "in")
}
