//go:build cluster

package programs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// onLogin is a workspace of the test cluster's user. It holds hrun and the examples.
func onLogin(t *testing.T) *workspace {
	w := &workspace{T: t, prefix: []string{"../testcluster", "run"}}
	made, err := exec.Command("../testcluster", "run", "mktemp", "-d", "/home/hpc/programs.XXXXXX").Output()
	w.must(err)
	w.dir = strings.TrimSpace(string(made))
	t.Cleanup(func() { os.RemoveAll(w.dir) })
	w.must(exec.Command("install", hrun, w.dir).Run())
	w.must(os.CopyFS(w.dir, os.DirFS("../../examples")))
	return w
}

// keepCluster starts a cluster on Grid Engine, and returns its master's address.
func (w *workspace) keepCluster() string {
	address, _ := w.run(0, "./hrun", "cluster", "start", "--scheduler", "sge", "-c", "2", "-w", "10m")
	address = strings.TrimSpace(address)
	w.Cleanup(func() {
		// The test's own context has ended by now.
		stop := w.command("./hrun", "cluster", "stop", address).Args
		if output, err := exec.CommandContext(context.Background(), stop[0], stop[1:]...).CombinedOutput(); err != nil {
			w.Errorf("stopping the cluster: %v\n%s", err, output)
		}
	})
	return address
}

func TestExamplesGiveTheSameBytesEverywhere(t *testing.T) {
	w := onLogin(t)
	w.write(files{"numbers": "10\n20\n90\n1000000\n"})
	for _, name := range []string{"wordcount", "peaks", "primes"} {
		w.must(build(filepath.Join(w.dir, "bin", name), "../../examples/go/"+name))
	}
	master := w.keepCluster()
	for _, example := range []struct {
		command string
		lines   []string // some of the output, its files joined in order
		counter int64    // Lines: kept
	}{
		{command: "./hrun perl/wordcount.pl -r 2 perl/documents.tsv", lines: []string{"the\t9\n", "ångström\t2\n"}},
		{command: "./hrun perl/inverted-index.pl -r 2 perl/documents.tsv", lines: []string{"sun\tEclipses, Rain, Light\n", "sea\tTides, Rain\n"}},
		{command: "./hrun perl/counters.pl 8 perl/documents.tsv", lines: []string{"twice a day.\nRain\tThe sun"}, counter: 4},
		{command: "./hrun perl/side-files.pl -r 3 perl/documents.tsv", lines: []string{"\t2:1\n", "\nångström\n"}},
		{command: "./hrun perl/range-sort.pl -r 3 perl/years.tsv", lines: []string{"77\tNatural History\n150\tAlmagest\n820\tAl-Jabr\n1021\t", "Abaci\n1543\tOn the Rev"}},
		{command: "bin/wordcount -r 2 perl/documents.tsv", lines: []string{"the\t9\n"}},
		{command: "bin/peaks -r 2 join/readings.tsv", lines: []string{"S1\t2024-03-02\t12.25\nS1\t2024-03-03\t10.5\nS2\t2024-03-02\t1.1\n"}},
		{command: "bin/primes numbers", lines: []string{"10\t11\n20\t23\n90\t97\n1000000\t1000003\n"}},
	} {
		t.Run(example.command, func(t *testing.T) {
			w := &workspace{T: t, dir: w.dir, prefix: w.prefix}
			var local files
			for _, place := range []string{"", "--scheduler sge -c 2", "-jt " + master} {
				report := w.job(strings.Fields(example.command + " out --split-size 100 " + place)...)
				w.equal(report.Counters["Lines"]["kept"], example.counter)
				if place == "" {
					local = w.output("out")
					joined, _ := w.run(0, "sh", "-c", "cat out/*")
					w.contains(joined, example.lines...)
				}
				w.equal(w.output("out"), local)
				w.must(os.RemoveAll(filepath.Join(w.dir, "out")))
			}
		})
	}
}

func TestOnlyCopiedVariablesReachAKeptCluster(t *testing.T) {
	w := onLogin(t)
	w.write(files{"job.pl": rounds, "data/0": "k\t\n"})
	w.must(os.Chmod(filepath.Join(w.dir, "data"), 0o777))
	w.run(2, "COPIED=c", "OTHER=o", "./hrun", "job.pl", "-jt", w.keepCluster())
	w.equal(w.output("data/3"), files{"part-00000": "k\t1c2c3c\n"})
}

func TestHostsThatSeeNeitherProgramNorInput(t *testing.T) {
	w := onLogin(t)
	w.must(build(filepath.Join(w.dir, "bin/wordcount"), "../../examples/go/wordcount"))
	w.write(files{
		"modular.pl":   script(`use lib 'lib'; use Lower`, `mapper => make('Lower'), reducer => make('Sum')`),
		"lib/Lower.pm": `package Lower; sub map { $_[3]->write(lc, 1) for $_[2] =~ /\w+/g } 1`,
	})
	w.run(0, "./hrun", "perl/wordcount.pl", "perl/documents.tsv", "local")
	for _, program := range []string{"perl wordcount.pl", "./hrun modular.pl --file lib", "bin/wordcount"} {
		// The login host's /tmp is its own.
		got, _ := w.run(0, "sh", "-ec", `private=$(mktemp -d); trap 'rm -r "$private"' EXIT
			cp -r hrun bin modular.pl lib perl/wordcount.pl perl/documents.tsv "$private"; cd "$private"
			export HRUN_HOME="$private/home"; export PERL5LIB="$(./hrun perl-lib)"
			`+program+` --hosts node1,node2 -c 2 --slots 1 --split-size 100 documents.tsv out; cat out/part-00000`)
		w.equal(got, w.output("local")["part-00000"])
	}
}

func TestRangeSortTakesUntidyYears(t *testing.T) {
	script, err := filepath.Abs("../../examples/perl/range-sort.pl")
	w := newWorkspace(t, files{"untidy": "\uFEFF9999\tc\r\n\r\n77\ta\r\n820\tb", "wrong": "1543\ta\nyear\tb\n"})
	w.must(err)
	w.run(0, hrun, script, "-r", "3", "untidy", "out")
	w.equal(w.output("out"), files{"part-00000": "77\ta\n", "part-00001": "820\tb\n", "part-00002": "9999\tc\n"})
	_, stderr := w.run(1, hrun, script, "--attempts", "1", "wrong", "refused")
	w.contains(stderr, "'year' is not a year")
}

func TestManualsScriptAndPipeline(t *testing.T) {
	w := newWorkspace(t, files{"book.txt": "to be or\nnot to be\n"})
	w.write(files{"wordcount.pl": w.manualsProgram("perl")})
	const want = "be\t2\nnot\t1\nor\t1\nto\t2\n"
	w.run(0, hrun, "wordcount.pl", "book.txt", "out")
	w.equal(w.output("out"), files{"part-00000": want})
	pipeline := w.fromManual("perl", `(?m)^(hrun .* --reduce)$`)
	got, _ := w.run(0, "PATH="+filepath.Dir(hrun)+":"+os.Getenv("PATH"), "sh", "-c", pipeline)
	w.equal(got, want)
}

func TestMooseRolesRequireTheirMethods(t *testing.T) {
	w := newWorkspace(t, nil)
	for role, method := range map[string]string{"Mapper": "map", "Reducer": "reduce", "Partitioner": "getPartition"} {
		w.write(files{"job.pl": "package My; use Moose; eval { with 'Hadoop::" + role + "' }; print $@"})
		message, _ := w.run(0, hrun, "job.pl")
		w.contains(message, "requires the method '"+method+"'")
	}
}

func TestMooseObjectsRunAgainUntilTheyChange(t *testing.T) {
	w := newWorkspace(t, files{"0": "a\n", "job.pl": `
		package My::Mapper; use Moose; with 'Hadoop::Mapper';
		has suffix => (is => 'rw', isa => 'Str', default => '+');
		sub map { $_[3]->write($_[2] . $_[0]->suffix, '') }
		around map => sub { my $inner = shift; $inner->(@_) };
		after cleanup => sub { $_[1]->write('end', '') };
		package main; use Hadoop::Runner;
		for my $round (1 .. 3) {
			@ARGV = ($round - 1, $round);
			Hadoop::Runner->new(mapper => My::Mapper->new($round == 3 ? (suffix => '-') : ()))->run;
		}`})
	_, stderr := w.run(2, hrun, "job.pl")
	w.contains(stderr, "mapper differs")
	w.equal(w.output("2"), files{"part-00000": "a++\nend+\nend\n"})
}

func TestLazyDefaultThatChangesIsAnotherMapper(t *testing.T) {
	w := newWorkspace(t, files{"0": "a\n", "job.pl": `
		my $limit;
		package My::Mapper; use Moose; with 'Hadoop::Mapper';
		has limit => (is => 'ro', lazy => 1, default => sub { $limit });
		sub map { $_[3]->write($_[0]->limit, '') }
		package main; use Hadoop::Runner;
		for my $round (1 .. 3) {
			($limit, @ARGV) = ($round == 3 ? 9 : 5, 0, $round);
			Hadoop::Runner->new(mapper => My::Mapper->new)->run;
		}`})
	_, stderr := w.run(2, hrun, "job.pl")
	w.contains(stderr, "mapper differs")
	w.equal(w.output("2"), files{"part-00000": "5\n"})
}
