package fsshell

import (
	"cmp"
	"errors"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func orHere(patterns []string) []string {
	if len(patterns) == 0 {
		return []string{"."}
	}
	return patterns
}

func (s *shell) ls(patterns []string) {
	for _, it := range s.expand(s.Namespace, orHere(patterns)) {
		if it.isDir() && !s.flags["d"] {
			s.listDir(it)
		} else {
			s.list(it)
		}
	}
}

func (s *shell) listDir(dir item) {
	items := s.children(dir)
	if s.flags["t"] {
		slices.SortStableFunc(items, func(a, b item) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	} else if s.flags["S"] {
		slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(length(b), length(a)) })
	}
	if s.flags["r"] {
		slices.Reverse(items)
	}
	if len(items) > 0 && !s.flags["R"] && !s.flags["C"] {
		s.say(s.stdout, "Found %d items", len(items))
	}
	for _, it := range items {
		if s.list(it); s.flags["R"] && it.isDir() && !it.link {
			s.listDir(it)
		}
	}
}

func (s *shell) list(it item) {
	if s.flags["C"] {
		s.say(s.stdout, "%s", it.name)
		return
	}
	kind, replicas := "-", "1"
	if it.isDir() {
		kind, replicas = "d", "-"
	}
	stat := it.info.Sys().(*syscall.Stat_t)
	s.say(s.stdout, "%s%s %3s %s %10s %s %s", kind, it.info.Mode().Perm().String()[1:], replicas, owner(stat.Uid, stat.Gid),
		s.size(length(it)), it.info.ModTime().Format("2006-01-02 15:04"), it.name)
}

// length is 0 for a directory, as in HDFS.
func length(it item) int64 {
	if it.isDir() {
		return 0
	}
	return it.info.Size()
}

var owners sync.Map

// owner names a user and a group, each in one word.
func owner(uid, gid uint32) string {
	if known, ok := owners.Load([2]uint32{uid, gid}); ok {
		return known.(string)
	}
	name, group := strconv.Itoa(int(uid)), strconv.Itoa(int(gid))
	if found, err := user.LookupId(name); err == nil {
		name = found.Username
	}
	if found, err := user.LookupGroupId(group); err == nil {
		group = found.Name
	}
	both := strings.ReplaceAll(name, " ", "_") + " " + strings.ReplaceAll(group, " ", "_")
	owners.Store([2]uint32{uid, gid}, both)
	return both
}

func (s *shell) size(bytes int64) string {
	if !s.flags["h"] || bytes < 1024 {
		return strconv.FormatInt(bytes, 10)
	}
	amount, units := float64(bytes)/1024, "KMGTPE"
	for amount >= 1024 {
		amount, units = amount/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + units[:1]
}

func (s *shell) du(patterns []string) {
	for _, top := range s.expand(s.Namespace, orHere(patterns)) {
		items := []item{top}
		if top.isDir() && !s.flags["s"] {
			items = s.children(top)
		}
		for _, it := range items {
			s.say(s.stdout, "%s  %[1]s  %s", s.size(s.total(it)), it.name)
		}
	}
}

func (s *shell) total(top item) int64 {
	bytes := length(top)
	if top.isDir() {
		for _, it := range s.children(top) {
			if !it.isDir() || !it.link {
				bytes += s.total(it)
			}
		}
	}
	return bytes
}

func (s *shell) test(patterns []string) {
	if len(s.flags) != 1 {
		s.misused(errors.New("give exactly one test"))
		return
	}
	items, err := s.match(s.Namespace, patterns[0])
	if !absent(err) {
		s.check(patterns[0], err)
	}
	fails := func(it item) bool {
		return s.flags["d"] && !it.isDir() || s.flags["f"] && it.isDir() ||
			s.flags["s"] && length(it) == 0 || s.flags["z"] && length(it) > 0 ||
			s.flags["r"] && unix.Access(it.Local, unix.R_OK) != nil || s.flags["w"] && unix.Access(it.Local, unix.W_OK) != nil
	}
	if len(items) == 0 || slices.ContainsFunc(items, fails) {
		s.status = statusFailed
	}
}
