package batch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hrun/hrun/scheduler"
)

// RuntimeAddressSpace is what a node needs under an address-space limit besides its tasks' memory. A Go
// program that serves HTTP maps 1,235 MiB on linux/amd64 before it allocates anything; the rest is for
// threads and the node's own heap.
const RuntimeAddressSpace = 1536 << 20

// Script is a node's batch script. The shell word number gives the node's number, and the commands in
// walltime set the shell variable seconds if the node has a time limit.
//
// The script opens the log itself, since no scheduler's syntax for output paths can name every file.
func Script(r scheduler.Request, number, walltime string) string {
	return fmt.Sprintf(`#!/bin/sh
export %[1]s=%[2]s."%[3]s"
exec >>%[4]s/"$%[1]s.log" 2>&1
seconds=
%[5]s
if [ "${seconds:-0}" -gt 0 ]; then export %[6]s="$seconds"; fi
space=$(ulimit -v)
if [ "$space" != unlimited ] && [ "$space" -lt %[8]d ]; then
	echo "hrun: the address space is limited to $((space / 1024)) MiB, too little for the Go runtime; ask for memory with --mem"
fi
# In a build with cgo, each thread's malloc arena would take 64 MiB of a limited address space.
export MALLOC_ARENA_MAX=1
exec %[7]s
`, scheduler.EnvNode, Quote(r.Name), number, Quote(filepath.Clean(r.Dir)), walltime, scheduler.EnvWalltime,
		Quote(r.Program, "node", r.Ticket), RuntimeAddressSpace>>10)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote joins words so that a POSIX shell reads them back unchanged. No line of the result begins with
// a "#", which a scheduler could take for a directive.
func Quote(words ...string) string {
	escape := strings.NewReplacer("'", `'\''`, "\n", "\n''")
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + escape.Replace(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Args is the request's extra arguments, with an option and its values given as one, such as
// "-l gpu=1", taken apart. A value that holds spaces stays whole after "=" or as its own argument.
func Args(r scheduler.Request) []string {
	var args []string
	for _, arg := range r.Args {
		words := strings.Fields(arg)
		if len(words) > 1 && strings.HasPrefix(words[0], "-") && !strings.Contains(words[0], "=") {
			args = append(args, words...)
		} else {
			args = append(args, arg)
		}
	}
	return args
}

// Clock writes seconds as HH:MM:SS, the one form that means the same to every scheduler.
func Clock(seconds int) string {
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}
