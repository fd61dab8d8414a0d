package sshclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"
)

// settings are ssh's configuration for one destination.
type settings struct {
	to     Destination
	values map[string][]string // by keyword in lower case
	home   string
}

const systemConfig = "/etc/ssh/ssh_config"

var defaultIdentities = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"}

// readSettings asks ssh, which alone knows all of Match and Include. Only without it are the files read here.
func readSettings(ctx context.Context, to Destination) (*settings, error) {
	if _, err := exec.LookPath("ssh"); err != nil {
		return parseSettings(to)
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	var stderr tail
	cmd := exec.CommandContext(ctx, "ssh", append([]string{"-T", "-G"}, to.arguments()...)...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ssh -G cannot read its configuration: %s (%w); correct it, or use --ssh-command ssh", plain(stderr.String()), err)
	}
	// ssh takes the home directory from the account, whatever $HOME says.
	s := &settings{to: to, values: map[string][]string{}, home: cmp.Or(account().HomeDir, os.Getenv("HOME"))}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.values[keyword] = append(s.values[keyword], value)
	}
	return s, nil
}

func parseSettings(to Destination) (*settings, error) {
	s := &settings{to: to, home: os.Getenv("HOME"), values: map[string][]string{}}
	add := func(keyword string, values ...string) {
		for _, value := range values {
			if value != "" {
				s.values[keyword] = append(s.values[keyword], value)
			}
		}
	}
	add("user", to.User)
	add("port", to.Port)
	for _, path := range []string{filepath.Join(s.home, ".ssh", "config"), systemConfig} {
		text, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		var config *ssh_config.Config
		if err == nil {
			config, err = ssh_config.DecodeBytes(text)
		}
		if err != nil && path == systemConfig {
			continue // stock files use more of Match than the parser knows, and the user cannot change them
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; installing OpenSSH's ssh lets hrun use all of its syntax", path, err)
		}
		for keyword := range strings.FieldsSeq(`hostname user port proxyjump proxycommand connecttimeout
			identityfile certificatefile identitiesonly identityagent hostkeyalias stricthostkeychecking
			hashknownhosts userknownhostsfile globalknownhostsfile`) {
			values, err := config.GetAll(to.Host, keyword)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			add(keyword, values...)
		}
	}
	add("user", account().Username)
	add("port", "22")
	add("userknownhostsfile", "~/.ssh/known_hosts")
	add("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")
	if s.get("identityfile") == "" {
		add("identityfile", defaultIdentities...)
	}
	s.values["hostname"] = []string{strings.ToLower(strings.ReplaceAll(cmp.Or(s.get("hostname"), "%h"), "%h", to.Host))}
	return s, nil
}

func account() user.User {
	if current, err := user.Current(); err == nil {
		return *current
	}
	return user.User{}
}

// get returns a keyword's first value, or "" for none.
func (s *settings) get(keyword string) string {
	if values := s.values[keyword]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

func (s *settings) address() string { return net.JoinHostPort(s.get("hostname"), s.get("port")) }

func (s *settings) connectTimeout() time.Duration {
	if seconds, _ := strconv.Atoi(s.get("connecttimeout")); seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return connectTimeout
}

// expand replaces the tokens that "ssh -G" leaves in.
func (s *settings) expand(text string) string {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	return strings.NewReplacer("%%", "%", "%d", s.home, "%h", s.get("hostname"), "%i", strconv.Itoa(os.Getuid()),
		"%k", cmp.Or(s.get("hostkeyalias"), s.to.Host), "%L", short, "%l", local, "%n", s.to.Host,
		"%p", s.get("port"), "%r", s.get("user"), "%u", account().Username).Replace(text)
}

func (s *settings) path(text string) string {
	if rest, found := strings.CutPrefix(text, "~/"); found {
		text = "%d/" + rest
	}
	return s.expand(os.ExpandEnv(text))
}

// paths splits a list of files. "ssh -G" drops the quotes around names with spaces, so a word that does
// not start a path continues the one before.
func (s *settings) paths(keyword string) []string {
	var paths []string
	for word := range strings.FieldsSeq(s.get(keyword)) {
		if word = s.path(word); len(paths) > 0 && !filepath.IsAbs(word) {
			paths[len(paths)-1] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	return paths
}
