package programs

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const taskCounters = "org.apache.hadoop.mapreduce.TaskCounter"

// classes gives scripts plain objects, which need no Moose.
const classes = `use Hadoop::Runner;
sub Words::map { $_[3]->write($_, 1) for split ' ', $_[2] }
sub Sum::reduce { my $sum = 0; $sum += $_[2]->value while $_[2]->next; $_[3]->write($_[1], $sum) }
sub Copy::map { $_[3]->write($_[1], $_[2]) }
sub Copy::reduce { $_[3]->write($_[1], $_[2]->value) while $_[2]->next }
sub make { bless {}, shift }
`

// script runs one job. The first line of code is line 7.
func script(code, attributes string) string {
	return classes + code + ";\nHadoop::Runner->new(" + attributes + ")->run;\n"
}

var wordCount = script("", `mapper => make('Words'), reducer => make('Sum'), hadoop_prefix => '/no/hadoop'`)

func TestBothWaysOfStartingAScript(t *testing.T) {
	w := newWorkspace(t, files{"word count.pl": wordCount, "in": "b a\nž b"})
	want := files{"part-00000": "a\t1\nb\t2\nž\t1\n"}
	w.run(0, hrun, "word count.pl", "in", "embedded")
	w.equal(w.output("embedded"), want)

	library, _ := w.run(0, hrun, "perl-lib")
	w.run(0, "PERL5LIB="+strings.TrimSuffix(library, "\n"), "perl", "word count.pl", "-Dmapred.reduce.tasks=1", "in", "unpacked")
	w.equal(w.output("unpacked"), want)
}

func TestScriptAsPeopleSaveIt(t *testing.T) {
	job := script(`sub Tag::map { $_[3]->write($_[0]{tag}, $_[2]) }`, `mapper => bless({tag => shift}, 'Tag')`)
	for name, c := range map[string]struct{ source, tag string }{
		"BOM and CRLF":    {"\uFEFF" + strings.ReplaceAll(job, "\n", "\r\n"), "z"},
		"warnings":        {"#!/usr/bin/perl -w\n" + job, "z"},
		"Unicode streams": {"#!/usr/bin/perl -wCS\n" + job, "z"},
		"Unicode, all":    {"#!/usr/bin/perl -w -CSDA\n" + job, "ž"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, files{"job.pl": c.source, "in": "é\n"})
			w.run(0, hrun, "job.pl", c.tag, "in", "out")
			w.equal(w.output("out"), files{"part-00000": c.tag + "\té\n"})
		})
	}
}

func TestOwnModulesAreFoundFromAPrivateDirectory(t *testing.T) {
	w := newWorkspace(t, files{
		"job.pl":       script(`use lib 'lib'; use Upper`, `mapper => make('Upper')`),
		"lib/Upper.pm": `package Upper; sub map { $_[3]->write(uc $_[2]) } 1`,
		"in":           "a\n",
	})
	w.run(0, hrun, "job.pl", "--file", "in", "in", "out")
	w.equal(w.output("out"), files{"part-00000": "A\n"})
}

func TestFlagsApply(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": wordCount, "in": "b a\nc b\n"})
	plan, _ := w.run(0, hrun, "job.pl", "--dry-run", "in", "out")
	w.contains(plan, "job.pl")
	w.equal(w.exists("home") || w.exists("out"), false)
	sample, _ := w.run(0, hrun, "job.pl", "--sample", "1", "--dry-run", "in", "out")
	w.contains(sample, "a\t1\nb\t1\n")

	w.run(0, hrun, "job.pl", "in", "out", "-c", "2", "--scheduler", "local", "-r", "2", "--file", "in")
	w.equal(w.output("out"), files{"part-00000": "a\t1\nc\t1\n", "part-00001": "b\t2\n"})
	w.run(0, hrun, "job.pl", "--overwrite", "--reducer", "uniq", "in", "out")
	w.equal(w.output("out"), files{"part-00000": "a\t1\nb\t1\nc\t1\n"})
}

func TestWrongRequestsEndWithStatus2(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": wordCount, "job": "#!/usr/bin/perl\n" + wordCount, "in": "a\n"})
	for want, args := range map[string][]string{
		"absent.pl":           {"absent.pl", "in", "out"},
		"absent":              {"job.pl", "absent", "out"},
		"--reducres":          {"job.pl", "--reducres", "2", "in", "out"},
		"ends in .pl":         {"job", "in", "out"},
		"read standard input": {"job.pl", "--map", "2", "in"},
		"must come first":     {"-r", "2", "job.pl", "in", "out"},
		"leave out --mapper":  {"job.pl", "--mapper", "cat", "in", "out"},
	} {
		_, stderr := w.run(2, append([]string{hrun}, args...)...)
		w.contains(stderr, want)
	}
}

func TestTextOutputHasNoTabBesideNothing(t *testing.T) {
	const keyValue = `, input_format => 'KeyValueTextInputFormat'`
	w := newWorkspace(t, files{
		"map.pl":    script("", `mapper => make('Copy')`+keyValue),
		"reduce.pl": script("", `mapper => make('Copy'), reducer => make('Copy')`+keyValue),
		"in":        "k\tv\tw\nkey\t\n\tvalue\n\n",
	})
	w.run(0, hrun, "map.pl", "in", "unsorted")
	w.equal(w.output("unsorted"), files{"part-00000": "k\tv\tw\nkey\nvalue\n\n"})
	for _, name := range []string{"map", "reduce"} {
		w.run(0, hrun, name+".pl", "-r", "1", "in", name)
		w.equal(w.output(name), files{"part-00000": "value\n\nk\tv\tw\nkey\n"})
	}
}

func TestTextInputHasByteOffsetsAsKeys(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": script("", `mapper => make('Copy')`), "in": "\uFEFFžluť\r\n\r\na\tb\r\nlast"})
	w.run(0, hrun, "job.pl", "--split-size", "12", "in", "out")
	joined, _ := w.run(0, hrun, "cat", "out")
	w.equal(joined, "0\tžluť\n11\n13\ta\tb\n18\tlast\n")
	byHand, _ := w.run(0, "sh", "-c", `"$0" job.pl --map 0 <in`, hrun)
	w.equal(byHand, joined)
}

func TestSequenceFilesKeepEveryString(t *testing.T) {
	w := newWorkspace(t, files{
		"write.pl": script(`sub Odd::map { $_[3]->write(@$_) for ["a\tb", "c\nd"], ['', "\0"], ["\x{17e}\r", ''] }`,
			`mapper => make('Odd'), reducer => make('Copy'), output_format => 'SequenceFileOutputFormat', output_compression => shift`),
		"read.pl": script(`sub Show::map { $_[3]->write(map { sprintf '<%vx>', $_ } @_[1, 2]) }`,
			`mapper => make('Show'), input_format => 'SequenceFileInputFormat'`),
		"in": "x\n",
	})
	for _, compression := range []string{"0", "1"} {
		w.run(0, hrun, "write.pl", compression, "in", "stored"+compression)
		w.equal(strings.Contains(w.output("stored" + compression)["part-00000"], "DefaultCodec"), compression == "1")
		w.run(0, hrun, "read.pl", "stored"+compression, "shown"+compression)
		w.equal(w.output("shown"+compression), files{"part-00000": "<>\t<0>\n<61.9.62>\t<63.a.64>\n<17e.d>\t<>\n"})
	}
}

func TestCompressedText(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": script("", `mapper => make('Words'), output_compression => 1`), "in": "a\n"})
	w.run(0, hrun, "job.pl", "in", "out")
	w.equal(slices.Collect(maps.Keys(w.output("out"))), []string{"part-00000.deflate"})
	text, _ := w.run(0, hrun, "cat", "out")
	w.equal(text, "a\t1\n")
}

func TestCombinerAndPartitioner(t *testing.T) {
	w := newWorkspace(t, files{
		"job.pl": script(`sub ByLength::getPartition { length($_[1]) - 1 }`,
			`mapper => make('Words'), combiner => make('Sum'), reducer => make('Sum'), partitioner => make('ByLength')`),
		"in/1": "a bb a ccc bb a\n", "in/2": "bb d d\n",
	})
	counters := w.job(hrun, "job.pl", "-r", "3", "in", "three").Counters[taskCounters]
	w.equal(w.output("three"), files{"part-00000": "a\t3\nd\t2\n", "part-00001": "bb\t3\n", "part-00002": "ccc\t1\n"})
	w.equal([]int64{counters["MAP_OUTPUT_RECORDS"], counters["REDUCE_INPUT_RECORDS"], counters["REDUCE_INPUT_GROUPS"]}, []int64{9, 5, 4})

	w.run(0, hrun, "job.pl", "in", "one")
	w.equal(w.output("one"), files{"part-00000": "a\t3\nbb\t3\nccc\t1\nd\t2\n"})
	_, stderr := w.run(1, hrun, "job.pl", "-r", "2", "--attempts", "1", "in", "two")
	w.contains(stderr, "getPartition returned '2' for the key 'ccc'", "0 to 1")
}

func TestLongRunsOfOneValueAreCountedExactly(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": wordCount, "in": strings.Repeat("a a b a\n", 70_001)})
	counters := w.job(hrun, "job.pl", "--maps", "2", "in", "out").Counters[taskCounters]
	w.equal(w.output("out"), files{"part-00000": "a\t210003\nb\t70001\n"})
	w.equal(counters["REDUCE_INPUT_RECORDS"], int64(280_004))
}

func TestCountersSideFilesAndPrints(t *testing.T) {
	w := newWorkspace(t, files{
		"job.pl": `BEGIN { print "compiled\n" if defined $ENV{HADOOP_TASK_ID} }` + script(`
			sub Words::setup { print "chatter\n"; $_[1]->counter('Tasks', 'a, b', 1 + $ENV{HADOOP_TASK_ID}) }
			sub Words::cleanup { open my $file, '>', "$ENV{HADOOP_WORK_OUTPUT_PATH}/side$ENV{HADOOP_TASK_ID}" or die; $_[1]->write('end', '') }`,
			`mapper => make('Words')`),
		"in/1": "b a\n", "in/2": "c\n",
	})
	report := w.job(hrun, "job.pl", "in", "out")
	w.equal(w.output("out"), files{"part-00000": "b\t1\na\t1\nend\n", "part-00001": "c\t1\nend\n", "side0": "", "side1": ""})
	w.equal(report.Counters["Tasks"], map[string]int64{"a, b": 3})
	log, _ := w.run(0, hrun, "logs", report.Job, "map-1")
	w.contains(log, "compiled\n", "chatter\n")
}

func TestDieFailsTheJobAndTheScript(t *testing.T) {
	w := newWorkspace(t, files{
		"job.pl": script(`sub Bad::reduce { die "cannot take $_[1]" }`,
			`mapper => make('Words'), reducer => make('Bad')`) + `print 'returned'`,
		"in": "a\n",
	})
	stdout, stderr := w.run(1, hrun, "job.pl", "--attempts", "1", "in", "out")
	w.contains(stderr, "cannot take a at ", "job.pl line 7.")
	w.equal([]any{stdout, w.exists("out")}, []any{"", false})
}

func TestResumeKeepsTasksOfTheSameObjects(t *testing.T) {
	w := newWorkspace(t, files{
		"job.pl": script(`sub Tag::map { die if $_[2] eq 'b' && !-e 'mended'; $_[3]->write($_[0]{tag}, -e 'mended' ? 'later' : 'first') }`,
			`mapper => bless({tag => shift}, 'Tag')`),
		"in/1": "a\n", "in/2": "b\n",
	})
	for _, out := range []string{"same", "other"} {
		w.run(1, hrun, "job.pl", "x", "--attempts", "1", "--keep-going", "in", out)
	}
	w.write(files{"mended": ""})
	w.run(0, hrun, "job.pl", "x", "--resume", "in", "same")
	w.equal(w.output("same"), files{"part-00000": "x\tfirst\n", "part-00001": "x\tlater\n"})
	w.run(0, hrun, "job.pl", "y", "--resume", "in", "other")
	w.equal(w.output("other"), files{"part-00000": "y\tlater\n", "part-00001": "y\tlater\n"})
}

// rounds appends each round's number to every value, and then tries a job with another mapper.
const rounds = classes + `
sub Round::map { $_[3]->write($_[1], "$_[2]$ENV{ROUND}$ENV{COPIED}$ENV{OTHER}") }
my ($mapper, @flags) = (make('Round'), @ARGV);
chdir 'data' or die;
for my $round (1 .. 3) {
	$ENV{ROUND} = $round;
	@ARGV = (@flags, $round - 1, $round);
	Hadoop::Runner->new(mapper => $mapper, input_format => 'KeyValueTextInputFormat', copy_environment => ['COPIED'])->run;
}
@ARGV = (@flags, 3, 4);
Hadoop::Runner->new(mapper => make('Words'))->run;
`

func TestRunInALoop(t *testing.T) {
	w := newWorkspace(t, files{"job.pl": rounds, "data/0": "k\t\n"})
	_, stderr := w.run(2, "COPIED=c", "OTHER=o", hrun, "job.pl")
	w.equal(w.output("data/3"), files{"part-00000": "k\t1co2co3co\n"})
	w.contains(stderr, "mapper differs", "first run")
	w.equal(w.exists("data/4"), false)
}

func TestInterruptEndsJobAndScript(t *testing.T) {
	for name, sign := range map[string]int{"the script alone": 1, "its process group": -1} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, files{
				"job.pl": script(`$SIG{INT} = 'DEFAULT'; sub Slow::map { mkdir 'started'; sleep 600 }`, `mapper => make('Slow')`) + `mkdir 'returned'`,
				"in":     "a\n",
			})
			cmd := w.command(hrun, "job.pl", "in", "out")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			w.must(cmd.Start())
			for deadline := time.Now().Add(time.Minute); !w.exists("started") && time.Now().Before(deadline); {
				time.Sleep(10 * time.Millisecond)
			}
			w.must(syscall.Kill(sign*cmd.Process.Pid, syscall.SIGINT))
			_ = cmd.Wait()
			w.equal([]any{cmd.ProcessState.ExitCode(), w.exists("started"), w.exists("out"), w.exists("returned")}, []any{130, true, false, false})
			status, _ := w.run(0, hrun, "status", "--json")
			w.contains(status, `"killed"`)
		})
	}
}
