// Package fsshell is `hadoop fs` over local directories.
package fsshell

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/hadoop"
	"github.com/hrun/hrun/internal/report"
)

// Hadoop's exit statuses.
const (
	statusFailed = 1
	statusUsage  = 255
)

const many = math.MaxInt

type verb struct {
	run func(*shell, []string)
	// flags are its options. One that ends in = takes a value.
	flags       string
	operands    string
	least, most int
}

const copyFlags = "f p d l t= q= crc ignoreCrc"

var verbs = map[string]verb{
	"ls":            {(*shell).ls, "C d h q R t S r", "[PATH...]", 0, many},
	"lsr":           {with("R", (*shell).ls), "h", "[PATH...]", 0, many},
	"du":            {(*shell).du, "s h x", "[PATH...]", 0, many},
	"dus":           {with("s", (*shell).du), "h", "[PATH...]", 0, many},
	"test":          {(*shell).test, "d e f s z r w", "PATH", 1, 1},
	"cat":           {(*shell).cat, "ignoreCrc", "PATH...", 1, many},
	"text":          {(*shell).text, "ignoreCrc", "PATH...", 1, many},
	"getmerge":      {(*shell).getmerge, "nl skip-empty-file", "PATH... LOCAL", 2, many},
	"put":           {(*shell).put, copyFlags, "LOCAL... PATH", 1, many},
	"copyFromLocal": {(*shell).put, copyFlags, "LOCAL... PATH", 1, many},
	"get":           {(*shell).get, copyFlags, "PATH... LOCAL", 1, many},
	"copyToLocal":   {(*shell).get, copyFlags, "PATH... LOCAL", 1, many},
	"cp":            {(*shell).cp, copyFlags, "PATH... PATH", 2, many},
	"mv":            {(*shell).mv, "", "PATH... PATH", 2, many},
	"mkdir":         {(*shell).mkdir, "p", "PATH...", 1, many},
	"touchz":        {(*shell).touchz, "", "PATH...", 1, many},
	"rm":            {(*shell).rm, "f r R skipTrash safely", "PATH...", 1, many},
	"rmr":           {with("R", (*shell).rm), "f skipTrash", "PATH...", 1, many},
	"rmdir":         {(*shell).rmdir, "ignore-fail-on-non-empty", "PATH...", 1, many},
}

// crossingVerbs are those that fail when a script takes HDFS and the local filesystem for two.
var crossingVerbs = []string{"mkdir", "put", "copyFromLocal", "get", "copyToLocal", "getmerge"}

func (s *shell) certain(path string) bool { return !s.Guessed(path) }

// with makes an old verb of a new one and its flag.
func with(flag string, run func(*shell, []string)) func(*shell, []string) {
	return func(s *shell, operands []string) {
		s.flags[flag] = true
		run(s, operands)
	}
}

// A shell carries out one verb. As in Hadoop, it reports an error and goes on to the next path.
type shell struct {
	hadoop.Namespace
	wroteHere      func(output string) bool
	verb           string
	flags          map[string]bool
	stdout, stderr io.Writer
	status         int
}

// Run carries out the words that follow `hadoop fs` and its generic options, and returns the exit status.
// wroteHere says whether one of the user's jobs had a directory as its output.
func Run(n hadoop.Namespace, wroteHere func(output string) bool, args []string) int {
	s := &shell{Namespace: n, wroteHere: wroteHere, flags: map[string]bool{}, stdout: os.Stdout, stderr: os.Stderr}
	if len(args) == 0 {
		fmt.Fprint(s.stderr, usage())
		return statusUsage
	}
	s.verb = strings.TrimPrefix(args[0], "-")
	if slices.Contains([]string{"help", "-help", "usage"}, s.verb) {
		fmt.Fprint(s.stdout, usage())
		return 0
	}
	v, known := verbs[s.verb]
	if !known {
		s.say(s.stderr, "%s: Unknown command; hrun has -%s", args[0], strings.Join(slices.Sorted(maps.Keys(verbs)), " -"))
		return statusUsage
	}
	if operands, err := s.parse(v, args[1:]); err != nil {
		s.misused(err)
	} else {
		v.run(s, operands)
		if s.status == statusFailed && slices.Contains(crossingVerbs, s.verb) && !slices.ContainsFunc(operands, s.certain) {
			s.say(s.stderr, "hrun: %s", hadoop.GuessAdvice)
		}
	}
	if s.status == statusUsage {
		fmt.Fprint(s.stderr, v.usage(s.verb))
	}
	return s.status
}

func (s *shell) parse(v verb, args []string) (operands []string, err error) {
	for known := strings.Fields(v.flags); len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-'; {
		option, name := args[0], strings.TrimLeft(args[0], "-")
		switch args = args[1:]; {
		case option == "--":
			return args, v.checkCount(args)
		case slices.Contains(known, name+"=") && len(args) > 0:
			args = args[1:]
		case slices.Contains(known, name):
			s.flags[name] = true
		default:
			return nil, fmt.Errorf("there is no option %s", option)
		}
	}
	return args, v.checkCount(args)
}

func (v verb) checkCount(operands []string) error {
	if len(operands) < v.least {
		return errors.New("a path is missing; is a shell variable unset?")
	} else if len(operands) > v.most {
		return errors.New("there are too many paths")
	}
	return nil
}

func usage() (text string) {
	for _, name := range slices.Sorted(maps.Keys(verbs)) {
		text += verbs[name].usage(name)
	}
	return text
}

func (v verb) usage(name string) string {
	text := "Usage: hadoop fs -" + name
	for flag := range strings.FieldsSeq(v.flags) {
		text += " [-" + strings.Replace(flag, "=", " N", 1) + "]"
	}
	return text + " " + v.operands + "\n"
}

func (s *shell) misused(err error) {
	s.say(s.stderr, "-%s: %v", s.verb, err)
	s.status = statusUsage
}

func (s *shell) say(w io.Writer, format string, args ...any) {
	if _, err := fmt.Fprintln(w, report.Printable(fmt.Sprintf(format, args...))); err != nil {
		s.status = statusFailed
	}
}

// check reports an error, if there is one, in the words that wrappers look for. It returns whether all is well.
func (s *shell) check(name string, err error) bool {
	if err == nil {
		return true
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	} else if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkError.Err
	}
	reason := err.Error()
	if isErrno(err) {
		reason = strings.ToUpper(reason[:1]) + reason[1:]
	}
	s.say(s.stderr, "%s: `%s': %s", s.verb, name, reason)
	s.status = statusFailed
	return false
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func base(it item) string { return filepath.Base(it.Local) }
