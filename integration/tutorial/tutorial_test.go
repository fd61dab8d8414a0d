// Package tutorial runs the commands of docs/tutorial.md, and checks the output that the page shows.
package tutorial

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const clusterHeading = "\n## Move to a cluster\n"

var (
	// A step is a block of commands. A block of text right after it holds some lines of their output.
	step = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// varying matches jobs' ids, durations and hosts.
	varying = regexp.MustCompile(`\d{8}-\d{6}-\w+|(in|after) \d[\d.ms]*s\b|failed on [\w.-]+`)
)

func TestOnThisMachine(t *testing.T) {
	local, _ := readTutorial(t)
	follow(t, local, t.TempDir(), nil)
}

func readTutorial(t *testing.T) (local, cluster string) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	local, cluster, found := strings.Cut(string(page), clusterHeading)
	if !found {
		t.Fatalf("the page lacks the heading %q", clusterHeading)
	}
	return local, cluster
}

// follow installs hrun under root and runs the steps of text there, each through the command in prefix.
func follow(t *testing.T, text, root string, prefix []string) {
	build := exec.Command("go", "build", "-o", filepath.Join(root, "bin", "hrun"), "../../cmd/hrun")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	steps := step.FindAllStringSubmatch(text, -1)
	if len(steps) == 0 || len(steps) != strings.Count(text, "```sh") {
		t.Fatalf("found %d steps in:\n%s", len(steps), text)
	}
	const preamble = `mkdir -p "$0/work"; cd "$0/work"; export PATH=$0/bin:$PATH HRUN_HOME=$0/state XDG_CONFIG_HOME=$0/config` + "\n"
	for _, match := range steps {
		commands, shown := match[1], match[2]
		args := slices.Concat(prefix, []string{"bash", "-ec", preamble + commands, root})
		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		if fails := strings.Contains(shown, " failed after "); fails != (err != nil) {
			t.Fatalf("%s\nended with error %v:\n%s", commands, err, output)
		}
		if err := showsInOrder(string(output), shown); err != nil {
			t.Fatalf("%s\n%v:\n%s", commands, err, output)
		}
	}
}

func showsInOrder(output, shown string) error {
	steady := func(line string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(line, "*")), " ")
	}
	lines := strings.Split(output, "\n")
	for want := range strings.Lines(shown) {
		at := slices.IndexFunc(lines, func(line string) bool { return steady(line) == steady(want) })
		if at < 0 {
			return fmt.Errorf("did not print %q", want)
		}
		lines = lines[at+1:]
	}
	return nil
}
