// Package sshtest runs SSH servers inside a test, for a user whose files are the test's own.
package sshtest

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// A User has a private ~/.ssh with one key, no agent, and no ssh program.
type User struct {
	Dir  string // ~/.ssh
	Key  ssh.Signer
	path string // the real PATH, for the servers' sessions
	// A process forked while SFTP has a file open would hold it open too, and make it "busy" to run.
	forking sync.RWMutex
}

// NewUser changes the environment for the rest of the test.
func NewUser(t *testing.T) *User {
	home, bin := t.TempDir(), t.TempDir()
	u := &User{Dir: filepath.Join(home, ".ssh"), path: os.Getenv("PATH")}
	must(t, os.Mkdir(u.Dir, 0o700))
	stat, err := exec.LookPath("stat")
	must(t, err)
	must(t, os.Symlink(stat, filepath.Join(bin, "stat")))
	t.Setenv("PATH", bin)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	u.Key = u.WriteKey(t, "id_ecdsa", "")
	u.Append(t, "known_hosts", "")
	return u
}

// Append adds a line to a file in ~/.ssh.
func (u *User) Append(t *testing.T, name, line string) {
	file, err := os.OpenFile(filepath.Join(u.Dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	_, err = file.WriteString(line + "\n")
	must(t, err)
	must(t, file.Close())
}

// WriteKey saves a new key in ~/.ssh, encrypted if there is a passphrase.
func (u *User) WriteKey(t *testing.T, name, passphrase string) ssh.Signer {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(private)
	must(t, err)
	block := &pem.Block{Type: "EC PRIVATE KEY", Bytes: der}
	if passphrase != "" {
		//nolint:staticcheck // OpenSSH's own format takes seconds to unlock under the race detector
		block, err = x509.EncryptPEMBlock(rand.Reader, block.Type, der, []byte(passphrase), x509.PEMCipherAES128)
		must(t, err)
	}
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(u.Dir, name), pem.EncodeToMemory(block), 0o600))
	must(t, os.WriteFile(filepath.Join(u.Dir, name+".pub"), ssh.MarshalAuthorizedKey(key.PublicKey()), 0o600))
	return key
}

// NewKey makes a key for a user, host or authority.
func NewKey(t *testing.T) ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return key
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
