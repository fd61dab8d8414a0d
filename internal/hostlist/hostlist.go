// Package hostlist reads the hosts of --hosts and --hostfile.
package hostlist

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hrun/hrun/internal/sshclient"
)

const (
	maxHosts    = 10_000
	maxSlots    = 100_000
	maxFileSize = 1 << 20
	maxPattern  = 4096 // bytes, enough for a long list of numbers in brackets
)

var errTooMany = fmt.Errorf("more than %d hosts, which is the limit", maxHosts)

// A Host is a place to run one node.
type Host struct {
	sshclient.Destination
	Slots int // 0 if not given
}

// Read returns the hosts of the lists and then of the file, if one is named. A host that is repeated
// appears once, with its slots added up and a bare mention counting as one, as in an MPI host file.
func Read(lists []string, file string) ([]Host, error) {
	var l list
	// Joining restores a node[1,3] that a flag parser has split at the comma.
	if _, err := l.addText(strings.Join(lists, ",")); err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	if file != "" {
		if err := l.addFile(file); err != nil {
			return nil, err
		}
	}
	if len(lists) > 0 && len(l.hosts) == 0 {
		return nil, errors.New("--hosts names no host")
	}
	return l.hosts, nil
}

type list struct {
	hosts    []Host
	index    map[sshclient.Destination]int
	mentions int
}

func (l *list) addFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("--hostfile: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	switch {
	case err != nil:
		return fmt.Errorf("--hostfile: %w", err)
	case len(text) > maxFileSize:
		return fmt.Errorf("%s is larger than %d MiB, the limit for a host file", path, maxFileSize>>20)
	}
	before := l.mentions
	if line, err := l.addText(string(text)); err != nil {
		return fmt.Errorf("%s, line %d: %w", path, line, err)
	}
	if l.mentions == before {
		return fmt.Errorf("%s names no host; write one on each line", path)
	}
	return nil
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
	// An entry ends at a comma outside brackets.
	entries = regexp.MustCompile(`(\[[^\[\]]*\]|[^,])+`)
)

// addText returns the number of the line that an error is on.
func (l *list) addText(text string) (int, error) {
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return i + 1, errors.New("this is not plain text; save it as UTF-8")
		}
		for _, entry := range entries.FindAllString(line, -1) {
			if err := l.addEntry(strings.Fields(entry)); err != nil {
				return i + 1, err
			}
		}
	}
	return 0, nil
}

func (l *list) addEntry(words []string) error {
	if len(words) == 0 {
		return nil
	}
	pattern, slots, err := splitSlots(words)
	if err != nil {
		return err
	}
	names, err := expand(pattern, maxHosts)
	if err != nil {
		return fmt.Errorf("%.80q: %w", pattern, err)
	}
	for _, name := range names {
		to, err := sshclient.ParseDestination(name)
		if err != nil {
			return fmt.Errorf("%w; write [USER@]HOST[:PORT]", err)
		}
		// The resolver would take a bare number for an address.
		if strings.Trim(to.Host, "0123456789") == "" {
			return fmt.Errorf("%q is not a host name; for slots, write HOST slots=%[2]s", to.Host, to.Host)
		}
		if err := l.add(Host{to, slots}); err != nil {
			return err
		}
	}
	return nil
}

// splitSlots reads HOST, N/HOST, HOST slots=N and HOST N.
func splitSlots(words []string) (pattern string, slots int, err error) {
	count, pattern, counted := strings.Cut(words[0], "/")
	switch {
	case !counted && len(words) == 1:
		return words[0], 0, nil
	case !counted && len(words) == 2:
		pattern, count = words[0], strings.TrimPrefix(words[1], "slots=")
	case len(words) > 1:
		count = ""
	}
	if slots, err = strconv.Atoi(count); err != nil || slots < 1 || slots > maxSlots {
		return "", 0, fmt.Errorf("cannot read %.80q: write HOST, or HOST slots=N with N from 1 to %d, "+
			"and part hosts with commas or lines", strings.Join(words, " "), maxSlots)
	}
	return pattern, slots, nil
}

func (l *list) add(host Host) error {
	// Repeats are bounded too, or a small file could expand to a billion of them.
	if l.mentions++; l.mentions > maxSlots {
		return errTooMany
	}
	if i, repeated := l.index[host.Destination]; repeated {
		l.hosts[i].Slots = min(max(l.hosts[i].Slots, 1)+max(host.Slots, 1), maxSlots)
		return nil
	}
	if len(l.hosts) == maxHosts {
		return errTooMany
	}
	if l.index == nil {
		l.index = map[sshclient.Destination]int{}
	}
	l.index[host.Destination] = len(l.hosts)
	l.hosts = append(l.hosts, host)
	return nil
}
