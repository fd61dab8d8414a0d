package perljob

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hrun/hrun/perl"
)

const (
	bootVariable = "HRUN_PERL_BOOT"
	// bootSwitch runs the code in bootVariable before perl compiles the script, which stays the main program.
	bootSwitch = "-Mstrict (); BEGIN { eval delete $ENV{" + bootVariable + "} or die $@ }"
)

// loader is Perl code that lets require find the library without its being on any disk.
var loader = sync.OnceValue(func() string {
	var code strings.Builder
	code.WriteString("my %source = (")
	// Reading what is embedded cannot fail.
	_ = fs.WalkDir(perl.Library, "lib", func(path string, _ fs.DirEntry, _ error) error {
		if source, err := perl.Library.ReadFile(path); err == nil {
			name := strings.TrimPrefix(path, "lib/")
			fmt.Fprintf(&code, "%s, %s,", quote(name), quote(fmt.Sprintf("#line 1 %q\n%s", name, source)))
		}
		return nil
	})
	code.WriteString(`); unshift @INC, sub { exists $source{$_[1]} ? \(my $copy = $source{$_[1]}) : () };`)
	return code.String()
})

func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

var unicodeInShebang = regexp.MustCompile(`^#!.*perl.*\s-[wW]*(C\w*)`)

// unicodeSwitch returns the -C of a script's #! line, which perl refuses unless its command line has it too.
func unicodeSwitch(script string) []string {
	text, _ := os.ReadFile(script) // perl reports a script that it cannot read
	if match := unicodeInShebang.FindSubmatch(text); match != nil {
		return []string{"-" + string(match[1])}
	}
	return nil
}

// withLibrary returns the arguments and the variable with which perl loads the library, runs prelude,
// loads Hadoop::Runner and then runs script.
func withLibrary(interpreter, prelude, script string, args []string) (argv []string, variable string) {
	return slices.Concat([]string{interpreter}, unicodeSwitch(script), []string{bootSwitch, "--", script}, args),
		bootVariable + "=" + loader() + prelude + "; require Hadoop::Runner"
}

// Command returns the arguments, and one more variable, that start a script which submits its jobs through
// the binary hrun.
func Command(hrun, script string, args []string) (argv []string, variable string) {
	return withLibrary(defaultInterpreter, "$Hadoop::Runner::Launcher::HRUN = "+quote(hrun), script, args)
}

// Unpack writes the library under home, once for each version of it, and returns the directory for PERL5LIB.
// A link in it leads scripts to the binary hrun.
func Unpack(home, hrun string) (string, error) {
	parent := filepath.Join(home, "perl")
	dir := filepath.Join(parent, fmt.Sprintf("%.8x", sha256.Sum256([]byte(loader()))))
	link := filepath.Join(dir, "hrun")
	if target, _ := os.Readlink(link); target == hrun {
		return dir, nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, ".draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	library, err := fs.Sub(perl.Library, "lib")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(draft, library); err != nil {
		return "", err
	}
	if err := os.Symlink(hrun, filepath.Join(draft, "hrun")); err != nil {
		return "", err
	}
	if os.Rename(draft, dir) == nil {
		return dir, nil
	}
	// This version is there already, perhaps with a link to another copy of hrun.
	return dir, os.Rename(filepath.Join(draft, "hrun"), link)
}
