package sshclient

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// A hostKeyCheck is what the known_hosts files say of one host.
type hostKeyCheck struct {
	settings *settings
	db       *knownhosts.HostKeyDB
	skipped  []string // why files could not be read
	name     string   // the host:port to look up
}

// recording keeps new keys from being appended while another connection reads the file.
var recording sync.RWMutex

func newHostKeyCheck(s *settings) (*hostKeyCheck, error) {
	recording.RLock()
	defer recording.RUnlock()
	c := &hostKeyCheck{settings: s, name: s.address()}
	if alias := s.get("hostkeyalias"); alias != "" {
		c.name = net.JoinHostPort(alias, "22")
	}
	// One missing or unreadable file would make the library refuse them all.
	files := slices.DeleteFunc(append(s.paths("userknownhostsfile"), s.paths("globalknownhostsfile")...), func(file string) bool {
		_, err := xknownhosts.New(file)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			c.skipped = append(c.skipped, plain(err.Error()))
		}
		return err != nil
	})
	var err error
	c.db, err = knownhosts.NewDB(files...)
	return c, err
}

// lookupName follows OpenSSH, which falls back on a host's keys for port 22.
func (c *hostKeyCheck) lookupName() string {
	if len(c.db.HostKeys(c.name)) > 0 {
		return c.name
	}
	host, _, _ := net.SplitHostPort(c.name)
	return net.JoinHostPort(host, "22")
}

// algorithms puts the key types on record first, so that the server shows a key that can be checked.
func (c *hostKeyCheck) algorithms() []string {
	isCertificate := func(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }
	recorded := c.db.HostKeyAlgorithms(c.lookupName())
	supported := ssh.SupportedAlgorithms().HostKeys
	var certificates []string
	if slices.ContainsFunc(recorded, isCertificate) {
		// An authority signs keys of every type, not only of its own.
		certificates = slices.DeleteFunc(slices.Clone(supported), func(a string) bool { return !isCertificate(a) })
	}
	keys := slices.Concat(recorded, []string{ssh.KeyAlgoED25519}, supported)
	return append(certificates, slices.DeleteFunc(keys, isCertificate)...)
}

func (c *hostKeyCheck) verify(key ssh.PublicKey) error {
	s, name := c.settings, c.lookupName()
	check := func(key ssh.PublicKey) error { return c.db.HostKeyCallback()(name, &net.TCPAddr{}, key) }
	err := check(key)
	if certificate, ok := key.(*ssh.Certificate); ok && err != nil {
		if check(certificate.Key) == nil {
			return nil
		}
		return refusef("its host certificate is not valid (%s); tell the host's administrator", plain(err.Error()))
	}
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
	if !ok {
		return refusef("its host key is refused (%v); tell the host's administrator", err)
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	if len(mismatch.Want) > 0 && name == c.name {
		old := mismatch.Want[0]
		return refusef("its host key has changed, which may be an attack: it shows %s, unlike line %d of %s; "+
			"if its administrator confirms that key, run `ssh-keygen -f %[3]q -R %q` and then `%s`",
			shown, old.Line, old.Filename, knownhosts.Normalize(name), s.to.loginCommand())
	}
	if slices.Contains([]string{"accept-new", "no", "false", "off"}, s.get("stricthostkeychecking")) {
		c.record(key)
		return nil
	}
	return refusef("%s", strings.Join(append([]string{
		fmt.Sprintf("its host key (%s) is not known", shown), acceptKeyAdvice(s.to)}, c.skipped...), "; "))
}

func acceptKeyAdvice(to Destination) string {
	return fmt.Sprintf("run `%s` once, and accept the key if its fingerprint is right", to.loginCommand())
}

// record adds a new host's key, as the user's configuration asks. Like ssh, it carries on if it cannot.
func (c *hostKeyCheck) record(key ssh.PublicKey) {
	recording.Lock()
	defer recording.Unlock()
	path := cmp.Or(c.settings.paths("userknownhostsfile")...)
	name := knownhosts.Normalize(c.name)
	if c.settings.get("hashknownhosts") == "yes" {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(line)
		file.Close()
	}
}
