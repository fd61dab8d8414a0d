package perljob

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestLaterRunIsRefusedUnlessTasksCanRebuildIt(t *testing.T) {
	const prelude = `use strict; use warnings;
		our ($global, @list, %table, $unused); my ($lexical, $helped, $setting, $replacement, $inner, $own) = (0) x 6;
		sub helper { $helped }
		sub Settings::get { $setting }
		sub Base::inherited { $inner }
		package Other { sub map {} sub reduce {} }
		package M {
			our @ISA = 'Base';
			sub map {
				my $local = $lexical + $global + $list[0] + $table{a}{b} + main::helper() + Settings->get + $ENV{ROUND} + @ARGV;
				$local =~ s/x/$replacement + 1/e;
				return sub { $Far::away + $_ + <M::MODEL> };
			}
		}
		sub build { my $m = bless { n => 1, deep => [ { pattern => qr/a/ } ], code => sub { 1 }, log => \*STDERR }, 'M'; open $m->{handle}, '<', $0; $m->{self} = $m }
		my $m = build();
		my %job = (mapper => $m, reducer => bless {}, 'Other');
		Hadoop::Runner->new(%job)->run;`
	for change, refused := range map[string]string{
		``:                                   "",
		`$job{mapper} = build()`:             "",
		`delete $job{reducer}`:               "",
		`$unused = $own = 1; $_ = 2`:         "",
		`@ARGV = (1, 2); $ENV{ROUND} = 2`:    "",
		`my $text = "$m->{n}"`:               "",
		`require Data::Dumper; M->can('x')`:  "",
		`$job{output_compression} = 1`:       "",
		`open M::MODEL, '<', $0`:             "mapper",
		`open $m->{handle}, '<', $^X`:        "mapper",
		`open $m->{handle}, '<', $0`:         "",
		`$m->{n}++`:                          "mapper",
		`$m->{deep}[0]{pattern} = qr/b/`:     "mapper",
		`$m->{code} = sub { 2 }`:             "mapper",
		`$job{mapper} = bless {}, 'Other'`:   "mapper",
		`$lexical++`:                         "mapper",
		`$global = 1`:                        "mapper",
		`push @list, 1`:                      "mapper",
		`$table{a}{b} = 1`:                   "mapper",
		`$helped++`:                          "mapper",
		`$setting++`:                         "mapper",
		`$replacement++`:                     "mapper",
		`$inner++`:                           "mapper",
		`$Far::away = 1`:                     "mapper",
		`no warnings; *M::map = sub { 1 }`:   "mapper",
		`$job{reducer}{n} = 1`:               "reducer",
		`$job{combiner} = bless {}, 'Other'`: "combiner",
	} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			echo, err := exec.LookPath("echo")
			if err != nil {
				t.Fatal(err)
			}
			args, variable := Command(echo, writeScript(t, prelude+change+"; Hadoop::Runner->new(%job)->run"), nil)
			cmd := exec.Command(args[0], args[1:]...)
			cmd.Env = append(os.Environ(), variable)
			output, _ := cmd.CombinedOutput()
			jobs, status := 2, 0
			if refused != "" {
				jobs, status = 1, 2
				checkContains(t, string(output), "this job's "+refused+" differs", "job.pl line")
			}
			if strings.Count(string(output), "run --perl-job") != jobs || cmd.ProcessState.ExitCode() != status {
				t.Errorf("want %d jobs and status %d, got %v:\n%s", jobs, status, cmd.ProcessState, output)
			}
		})
	}
}
