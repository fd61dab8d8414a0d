package perljob

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

const (
	identityMap    = `sub map { $_[3]->write($_[1], $_[2]) }`
	identityReduce = `sub reduce { $_[3]->write($_[1], $_[2]->value) while $_[2]->next }`
)

func checkEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

func checkContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// awkwardPairs have runs of equal keys and of equal values, and sizes that put the end of a batch at every kind of place.
func awkwardPairs() []pair {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "0", "\t", "\n", "\r", "\x00", "a", "ÿ", "þ", "ž", "\uFFFF", "\U0010FFFF", strings.Repeat("x", 9000)}
	text := func() string {
		var text strings.Builder
		for range random.IntN(4) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	all := []pair{{"", ""}, {"big", strings.Repeat("é", 3*batchSize)}, {"same", "same"}, {"same", "same"}}
	all = append(all, slices.Repeat([]pair{{"long run", strings.Repeat("x", maxRepeated/10)}}, 25)...)
	for range 150 {
		key := text()
		for range 1 + random.IntN(3)*random.IntN(40) {
			all = append(all, slices.Repeat([]pair{{key, text()}}, 1+random.IntN(2)*random.IntN(3))...)
		}
	}
	return append(all, pair{"", ""})
}

func TestAnyTextSurvivesEveryRole(t *testing.T) {
	for _, role := range []program.Role{program.Mapper, program.Combiner, program.Reducer} {
		task := fakeTask{role: role}
		task.mustRun(t, script(identityMap+identityReduce), pairs(awkwardPairs()...))
		checkEqual(t, task.pairs, awkwardPairs())
	}
}

func TestReducerMayLeaveValuesUnread(t *testing.T) {
	for _, limit := range []int{0, 1, 7} {
		var want []pair
		all := awkwardPairs()
		for start, end := 0, 0; start < len(all); start = end {
			var values string
			for ; end < len(all) && all[end].Key == all[start].Key; end++ {
				if end-start < limit {
					values += all[end].Value
				}
			}
			want = append(want, pair{all[start].Key, values})
		}
		task := fakeTask{role: program.Reducer}
		task.mustRun(t, script(fmt.Sprintf(`sub reduce {
			my ($self, $key, $values, $context, $text) = (@_, '');
			die 'a value before next' if defined $values->value;
			for (1 .. %d) {
				if ($values->next) { $text .= $values->value } elsif (defined $values->value) { die 'a value after the last' }
			}
			$context->write($key, $text) }`, limit)), pairs(all...))
		checkEqual(t, task.pairs, want)
	}
}

func TestStrayLastFailsInsteadOfDroppingInput(t *testing.T) {
	for role, methods := range map[program.Role]string{
		program.Mapper:  `sub map { last if $_[1] eq 'a' }`,
		program.Reducer: `sub reduce { do { last } while $_[2]->next }`,
	} {
		task := fakeTask{role: role}
		if err := task.run(t, script(methods), pairs(pair{"a", "1"}, pair{"b", "2"})); err == nil {
			t.Errorf("the %s succeeded", role)
		}
		checkContains(t, task.log.String(), "ran 'last' outside a loop")
	}
}

func TestChangingAValueLeavesItsRepeatsAlone(t *testing.T) {
	task := fakeTask{role: program.Reducer}
	task.mustRun(t, script(`sub reduce { while ($_[2]->next) { $_ .= '!', $_[3]->write($_[1], $_) for $_[2]->value } }`),
		pairs(pair{"k", "v"}, pair{"k", "v"}))
	checkEqual(t, task.pairs, []pair{{"k", "v!"}, {"k", "v!"}})
}

func TestValuesAreStreamed(t *testing.T) {
	// The input ends only once the reducer has been seen to work, which it never would if it gathered first.
	working := make(chan struct{}, 1)
	task := fakeTask{role: program.Reducer, progress: func() {
		select {
		case working <- struct{}{}:
		default:
		}
	}}
	sent, value := 0, record.Record{Key: []byte("k"), Value: make([]byte, 1000)}
	task.mustRun(t, script(identityReduce), readerFunc(func() (*record.Record, error) {
		if len(working) > 0 {
			return nil, io.EOF
		}
		if sent++; sent > 100_000 {
			return nil, errors.New("the reducer wrote nothing after 100 MB of one key's values")
		}
		return &value, nil
	}))
	checkEqual(t, len(task.pairs), sent)
}

func TestGroupsFollowTheJobsComparator(t *testing.T) {
	task := fakeTask{role: program.Reducer, sameGroup: func(a, b []byte) bool { return a[0] == b[0] }}
	task.mustRun(t, script(identityReduce), pairs(pair{"a1", "x"}, pair{"a2", "y"}, pair{"b1", "z"}))
	checkEqual(t, task.pairs, []pair{{"a1", "x"}, {"a1", "y"}, {"b1", "z"}})
}

func TestMapperGetsCharacters(t *testing.T) {
	task := fakeTask{role: program.Mapper}
	task.mustRun(t, script(`sub map { $_[3]->write(uc $_[1], length($_[2]) . "\xE9") }`), records(
		record.Record{Form: record.Line, Offset: 1 << 40, Value: []byte("žluť\t")},
		record.Record{Form: record.Bare, Key: []byte("é")},
	))
	checkEqual(t, task.pairs, []pair{{"1099511627776", "5é"}, {"É", "0é"}})
}

func TestSetupAndCleanupWriteAndCountWithoutInput(t *testing.T) {
	for _, role := range []program.Role{program.Mapper, program.Combiner, program.Reducer} {
		task := fakeTask{role: role}
		task.mustRun(t, script(`use utf8; sub map { die } sub reduce { die }
			sub setup   { $_[1]->write('setup');      $_[1]->counter("a,\n", 'č', 5); $_[1]->counter('b', 'once') }
			sub cleanup { $_[1]->write(undef, 'end'); $_[1]->counter("a,\n", 'č', -7); $_[1]->counter('b', 'big', 1 << 60) }`), pairs())
		checkEqual(t, task.pairs, []pair{{"setup", ""}, {"", "end"}})
		checkEqual(t, task.counters, job.Groups{"a,\n": {"č": -2}, "b": {"once": 1, "big": 1 << 60}})
		checkEqual(t, task.log.String(), "")
	}
}

func TestScriptCannotDisturbTheData(t *testing.T) {
	task := fakeTask{role: program.Mapper, env: []string{"PERL_UNICODE=SDA", "PERLIO=:unix:crlf"}}
	task.mustRun(t, `BEGIN { print "early,"; system 'echo child; cat' } use open qw(:std :utf8);`+script(
		`($/, $\, $,, $") = qw(a b c d); sub map { print 'late'; my @stolen = <STDIN>; $_[3]->write($_[1], $_[2]) }`),
		pairs(awkwardPairs()...))
	checkEqual(t, task.pairs, awkwardPairs())
	checkContains(t, task.log.String(), "early,child", "late")
}

func TestScriptRunsAsItWasStarted(t *testing.T) {
	library, dir := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(library, "Mine.pm"), []byte("$Mine::word = 'mine'"), 0o600); err != nil {
		t.Fatal(err)
	}
	long := strings.Repeat("a", 200_000)
	task := fakeTask{role: program.Mapper, env: []string{"ROUND=5"}, spec: job.Spec{
		Script:     job.Script{Args: []string{"it's", "", long}, Include: []string{library}, Dir: dir, Changed: []string{"ROUND", "GONE"}},
		Properties: job.Properties{propInterpreter: "/no/such/perl"},
	}}
	task.mustRun(t, `use Mine; use Hadoop::Runner;
		my @arguments = splice @ARGV;
		@ENV{qw(ROUND GONE)} = (1, 1);
		sub map {}
		sub setup { $_[1]->write($_, '') for @arguments, $Mine::word, $ENV{ROUND}, $ENV{GONE} // 'gone', <DATA>; mkdir 'here' }
		eval { Hadoop::Runner->new(mapper => bless {})->run } unless caller;
		die 'past the first run';`+"\n__DATA__\ndata", pairs())
	checkEqual(t, task.pairs, []pair{{"it's", ""}, {"", ""}, {long, ""}, {"mine", ""}, {"5", ""}, {"gone", ""}, {"data", ""}})
	if _, err := os.Stat(filepath.Join(dir, "here")); err != nil {
		t.Error(err)
	}
}

func TestPartitionerIsCalledOnlyForSeveralReducers(t *testing.T) {
	const source = `use Hadoop::Runner;
		sub M::map { "$_[1] $_[2]" =~ /(.*) (.*)/; $_[3]->write($1, $2) }
		sub M::setup { $_[1]->write(first => 1) }   sub M::cleanup { $_[1]->write(last => 1) }
		sub P::setup { print "setup(" . @_ . ")" }  sub P::cleanup { print "cleanup(" . @_ . ")" }
		sub P::getPartition { print '.'; 'x' =~ /(x)/; $_[2] % $_[3] }
		Hadoop::Runner->new(mapper => bless({}, 'M'), partitioner => bless({}, 'P'))->run`
	for reducers, want := range map[int][]int{0: nil, 1: nil, 3: {1, 2, 0, 1}} {
		task := fakeTask{role: program.Mapper, spec: job.Spec{Reducers: reducers, OwnPartitioner: true}}
		task.mustRun(t, source, pairs(pair{"a", "5"}, pair{"b", "6"}))
		checkEqual(t, task.pairs, []pair{{"first", "1"}, {"a", "5"}, {"b", "6"}, {"last", "1"}})
		checkEqual(t, task.partitions, want)
		checkEqual(t, task.log.String(), map[int]string{3: "setup(1)....cleanup(1)"}[reducers])
	}
}

func TestFailuresAreExplained(t *testing.T) {
	partition := func(result string) string { return script(identityMap + `sub getPartition { ` + result + ` }`) }
	for name, c := range map[string]struct {
		source     string
		properties job.Properties
		want       []string
	}{
		"die":               {source: script("sub map {\n die 'no good' }"), want: []string{"no good at ", "job.pl line 2."}},
		"die without line":  {source: script("sub map {\n\n" + `die "\x{17e}\n" }`), want: []string{"ž\n", "job.pl line 3."}},
		"die under an eval": {source: `use Hadoop::Runner; sub map { die 'no good' } eval { Hadoop::Runner->new(mapper => bless {})->run }`, want: []string{"no good", "status 1"}},
		"syntax":            {source: "\nsub {", want: []string{"job.pl line 2"}},
		"exit":              {source: script(`sub map { exit 0 }`), want: []string{"exited before its work was done"}},
		"no run":            {source: `1`, want: []string{"must reach the script's first run"}},
		"other class":       {script(identityMap), job.Properties{propClassPrefix + "mapper": "Q"}, []string{"mapper is Q", "has P"}},
		"partition high":    {source: partition("3"), want: []string{"returned '3' for the key 'k'", "0 to 2", "job.pl line 1"}},
		"partition low":     {source: partition("-1"), want: []string{"returned '-1'"}},
		"partition part":    {source: partition("1.5"), want: []string{"returned '1.5'"}},
		"partition word":    {source: partition("'one'"), want: []string{"returned 'one'"}},
		"partition none":    {source: partition("return"), want: []string{"returned undef"}},
		"increment":         {source: script(`sub map { $_[3]->counter('g', 'n', 0.5) }`), want: []string{"whole number", "job.pl line 1"}},
		"overflow":          {source: script(`sub map { $_[3]->counter('g', 'n', '9' x 30) }`), want: []string{"64 bits"}},
		"key mark":          {source: script(`sub map { $_[3]->write('k', "\x{110000}") }`), want: []string{"beyond U+10FFFF"}},
		"value mark":        {source: script(`sub map { $_[3]->write('k', "\x{110001}") }`), want: []string{"beyond U+10FFFF"}},
		"large record":      {script(`sub map { $_[3]->write('k', 'v' x 100) }`), job.Properties{job.PropMaxRecord: "100"}, []string{job.PropMaxRecord}},
		"huge record":       {script(`sub map { $_[3]->write('k', 'v' x 1e6) }`), job.Properties{job.PropMaxRecord: "100"}, []string{job.PropMaxRecord}},
	} {
		t.Run(name, func(t *testing.T) {
			task := fakeTask{role: program.Mapper, spec: job.Spec{Reducers: 3, OwnPartitioner: true, Properties: c.properties}}
			err := task.run(t, c.source, pairs(pair{"k", "v"}))
			if err == nil {
				t.Fatal("the task succeeded")
			}
			checkContains(t, err.Error()+"\n"+task.log.String(), c.want...)
		})
	}
}

func TestFailedInputNeverLooksComplete(t *testing.T) {
	broken := errors.New("broken")
	task := fakeTask{role: program.Reducer}
	err := task.run(t, script(identityReduce+`sub cleanup { print 'cleanup' }`), readerFunc(func() (*record.Record, error) { return nil, broken }))
	if !errors.Is(err, broken) || strings.Contains(task.log.String(), "cleanup") {
		t.Errorf("got %v and the log %q", err, &task.log)
	}
}

func TestInputThatIsNotUTF8(t *testing.T) {
	latin1 := record.Record{Form: record.Line, Offset: 12, Value: []byte("caf\xe9 \xff!")}
	task := fakeTask{role: program.Mapper}
	failure, ok := errors.AsType[*job.Failure](task.run(t, script(identityMap), records(latin1)))
	if !ok || failure.Cause != job.BadInput {
		t.Fatalf("got %v", failure)
	}
	checkContains(t, failure.Message, "byte 12", `caf\xe9`, propReplaceInvalid)

	task = fakeTask{role: program.Mapper, spec: job.Spec{Properties: job.Properties{propReplaceInvalid: "true"}}}
	task.mustRun(t, script(identityMap), records(latin1))
	checkEqual(t, task.pairs, []pair{{"12", "caf\uFFFD \uFFFD!"}})
}

func TestSlowWorkShowsProgress(t *testing.T) {
	// Each script repeats one step, far too slowly to fill a batch, until its progress has been seen.
	repeat := func(step string) string {
		return `until (-e $ENV{SEEN}) { select undef, undef, undef, 0.05; ` + step + ` }`
	}
	const wait = `select undef, undef, undef, 0.05 if !-e $ENV{SEEN}`
	for name, c := range map[string]struct {
		role    program.Role
		methods string
	}{
		"write":   {program.Mapper, `sub setup { ` + repeat(`$_[1]->write(1, 1)`) + ` }`},
		"counter": {program.Mapper, `sub setup { ` + repeat(`$_[1]->counter(1, 1, 1)`) + ` }`},
		"next":    {program.Reducer, `sub reduce { ` + repeat(`$_[2]->next`) + ` }`},
		"map":     {program.Mapper, `sub map { ` + wait + ` }`},
		"reduce":  {program.Reducer, `sub reduce { ` + wait + ` }`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := filepath.Join(t.TempDir(), "seen")
			task := fakeTask{role: c.role, env: []string{"SEEN=" + seen}, progress: func() { _ = os.WriteFile(seen, nil, 0o600) }}
			var input []pair
			for i := range 2000 {
				input = append(input, pair{strconv.Itoa(i), ""})
			}
			task.mustRun(t, script(`alarm 30;`+c.methods), pairs(input...))
		})
	}
}

func TestTaskNeedsNoModuleOutsideCorePerl(t *testing.T) {
	task := fakeTask{role: program.Mapper}
	task.mustRun(t, script(`sub cleanup {
		require $_ for map "Hadoop/Runner/$_.pm", qw(Launcher Fingerprint Text);
		my @modules = map { s{/}{::}gr =~ s/\.pm\z//r } grep { /\.pm\z/ } keys %INC;
		require Module::CoreList;
		$_[1]->write($_, '') for grep { !Module::CoreList::is_core($_) } @modules }`), pairs())
	if len(task.pairs) == 0 || slices.ContainsFunc(task.pairs, func(p pair) bool { return !strings.HasPrefix(p.Key, "Hadoop::Runner") }) {
		t.Errorf("the modules outside core Perl are %v", task.pairs)
	}
}
