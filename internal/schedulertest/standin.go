package schedulertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// StandIn puts a shell script first on the PATH under a command's name. The returned function lists the
// arguments of each call so far, and the script can read the number of its call in $call.
func StandIn(t *testing.T, command, script string) (calls func() []string) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, command)
	const record = "#!/bin/sh\nprintf '%s\\n' \"$*\" >>\"$0.calls\"\ncall=$(($(wc -l <\"$0.calls\")))\n"
	must(t, os.WriteFile(path, []byte(record+script+"\n"), 0o700))
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return func() (lines []string) {
		data, _ := os.ReadFile(path + ".calls")
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		return lines
	}
}
