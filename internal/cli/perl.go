package cli

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/perljob"
)

func isPerlScript(word string) bool {
	return strings.HasSuffix(word, ".pl") && !strings.HasPrefix(word, "-")
}

// execPerl replaces this process with the script, whose run calls hrun in turn. It returns only an error.
func execPerl(script string, args []string) error {
	if _, err := os.Stat(script); err != nil {
		return launch.Wrong("cannot run the script: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv, variable := perljob.Command(self, script, args)
	perl, err := exec.LookPath(argv[0])
	if err != nil {
		return launch.Wrong("%s needs perl: %w", script, err)
	}
	return syscall.Exec(perl, argv, append(os.Environ(), variable))
}

// refuseScriptAsInput catches `hrun -c 10 job.pl in out` and `hrun job in out`, which would otherwise sort the
// script's lines.
func refuseScriptAsInput(spec *job.Spec) error {
	if len(spec.Mappers) > 0 || len(spec.Inputs) == 0 {
		return nil
	}
	switch path := spec.Inputs[0]; {
	case !holdsPerlJob(path):
		return nil
	case isPerlScript(path):
		return fmt.Errorf("%s is a Perl job, which must come first: hrun %[1]s [flags] INPUT... OUTPUT", path)
	default:
		return fmt.Errorf("%s is a Perl job; give it a name that ends in .pl, and put that first: hrun %[1]s.pl [flags] INPUT... OUTPUT", path)
	}
}

var usesRunner = regexp.MustCompile(`(?m)(^|;)\s*(use|require)\s+Hadoop::Runner\b`)

// holdsPerlJob leaves it to planning to report a file that cannot be read.
func holdsPerlJob(path string) bool {
	const longestScript = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longestScript {
		return false
	}
	text, _ := os.ReadFile(path)
	return (isPerlScript(path) || bytes.HasPrefix(text, []byte("#!"))) && usesRunner.Match(text)
}

func newPerlLibCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "perl-lib",
		Short:   "Print a directory that holds Hadoop::Runner, for PERL5LIB; `hrun SCRIPT.pl` needs none",
		Example: "  export PERL5LIB=$(hrun perl-lib)\n  perl wordcount.pl -c 10 -r 4 in out",
		Args:    expect(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			home, err := cluster.Home()
			if err != nil {
				return err
			}
			dir, err := perljob.Unpack(home, self)
			if err != nil {
				return fmt.Errorf("cannot unpack the Perl library: %w", err)
			}
			_, err = fmt.Println(dir)
			return err
		},
	}
}
