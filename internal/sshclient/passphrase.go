package sshclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
)

const passphraseTries = 3

// A keyring decrypts each key once, however many hosts want it.
type keyring struct {
	ask      func(ctx context.Context, prompt string) ([]byte, error)
	terminal sync.Mutex
	keys     table[string, func() (ssh.Signer, error)]
}

func (k *keyring) unlock(ctx context.Context, path string, pem []byte) (ssh.Signer, error) {
	return k.keys.get(path, func() func() (ssh.Signer, error) {
		return sync.OnceValues(func() (ssh.Signer, error) {
			key, err := k.decrypt(ctx, path, pem)
			if err != nil {
				return nil, refusef("cannot unlock the key %s: %v; load it into an agent with ssh-add", path, err)
			}
			return key, nil
		})
	})()
}

func (k *keyring) decrypt(ctx context.Context, path string, pem []byte) (ssh.Signer, error) {
	k.terminal.Lock()
	defer k.terminal.Unlock()
	for range passphraseTries {
		passphrase, err := k.ask(ctx, fmt.Sprintf("Passphrase for %s: ", path))
		if err != nil {
			return nil, err
		}
		if len(passphrase) == 0 {
			return nil, errors.New("no passphrase was given")
		}
		// With an old PEM file, a wrong passphrase can give any error.
		if key, err := ssh.ParsePrivateKeyWithPassphrase(pem, passphrase); err == nil {
			return key, nil
		}
	}
	return nil, errors.New("the passphrase is wrong, or the key's cipher is not supported")
}

func askTerminal(ctx context.Context, prompt string) ([]byte, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, errors.New("there is no terminal to ask for its passphrase")
	}
	defer tty.Close()
	fd := int(tty.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	// An interrupted read would leave the echo off.
	defer func() { _ = term.Restore(fd, state) }()
	fmt.Fprint(tty, prompt)
	defer fmt.Fprintln(tty)
	var passphrase []byte
	if err := abandonable(ctx, func() (err error) {
		passphrase, err = term.ReadPassword(fd)
		return err
	}); err != nil {
		return nil, err
	}
	return passphrase, nil
}
