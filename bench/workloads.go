package main

import (
	"context"
	"io"
)

type workload struct {
	name, title string
	onCluster   bool
	run         func(ctx context.Context, s *site, o options, w io.Writer) error
}

const (
	sortJob  = "hrun -q -r 4 $IN out"
	countJob = "hrun -q -r 4 --mapper @tokencount --reducer @sum $IN out"
	tasksJob = "hrun -q --input-format nline --mapper cat $IN out"
	onNodes  = " -c 3 --scheduler sge"

	// The scheduler works in cycles of a second, and runs in turn would each meet the same point of one.
	idleQueue = `while [[ $(qstat) ]]; do sleep 0.1; done; sleep "0.$((RANDOM % 10))$((RANDOM % 10))"`
	qsub      = "qsub -cwd -j y -o /dev/null -S /bin/sh"
)

var (
	hrunSort  = contender{name: "hrun", script: sortJob, check: sortedLines}
	hrunCount = contender{name: "hrun", script: countJob, check: wordCounts}
	plainCopy = contender{name: "copy and sync", script: "cat $IN >out/part; sync out/part", check: sameLines}
	gnuSort   = contender{name: "GNU sort", needs: "sort --parallel=1 /dev/null", check: sortedLines,
		script: "sort --parallel=$CORES -S 2G $IN >out/part"}
)

var workloads = []workload{
	{name: "sort", title: "sort 1 GB of 100-byte lines with random 10-byte keys", run: race{
		input: randomKeys,
		contenders: []contender{
			hrunSort, gnuSort, hadoop("sort", sortedLines),
			spark("SELECT value FROM lines DISTRIBUTE BY substr(value, 1, 10) SORT BY value", sortedLines),
			plainCopy,
		},
		targets: []target{{elapsed, "hrun", "GNU sort", 1.0 / 5}, {memory, "hrun", "GNU sort", 0.5}},
	}.run},
	{name: "urls", title: "the same with URLs as keys", run: cliff(urlKeys)},
	{name: "sorted", title: "the same with input that is sorted already", run: cliff(sortedKeys)},
	{name: "giant", title: "the same with one key on nine lines in ten", run: cliff(giantKey)},

	{name: "count", title: "count the words of 256 MiB of Zipf text with built-ins", run: race{
		input: zipfText,
		contenders: []contender{
			hrunCount,
			{name: "wc -w", script: "echo $(wc -w <$IN) >out/part", check: wordTotal},
			hadoop("wordcount", wordCounts),
			spark("SELECT concat(word, chr(9), count(*)) FROM (SELECT explode(split(value, ' ')) word FROM lines) GROUP BY word", wordCounts),
		},
		targets: []target{{elapsed, "hrun", "wc -w", 1}, {elapsed, "hrun", "Hadoop", 1.0 / 15}},
	}.run},
	{name: "awk", title: "the same with mawk as mapper and reducer", run: race{
		input: zipfText,
		contenders: []contender{
			{name: "hrun", needs: "command -v mawk", check: wordCounts,
				script: "hrun -q -r 4 --mapper 'mawk -f map.awk' --reducer 'mawk -f reduce.awk' $IN out"},
			{name: "pipeline", needs: "command -v mawk", check: wordCounts,
				script: "mawk -f map.awk $IN | sort --parallel=$CORES -S 2G | mawk -f reduce.awk >out/part"},
		},
		targets: []target{{elapsed, "hrun", "pipeline", 1 / 3.5}},
	}.run},
	{name: "perl", title: "the same through Hadoop::Runner", run: race{
		input: zipfText,
		contenders: []contender{
			{name: "hrun", needs: "perl -MMoose -e 1", script: "hrun count.pl -q -r 4 $IN out", check: wordCounts},
			{name: "with a combiner", needs: "perl -MMoose -e 1", script: "COMBINE=1 hrun count.pl -q -r 4 $IN out", check: wordCounts},
			{name: "with @sum", needs: "perl -MMoose -e 1", script: "hrun count.pl -q -r 4 --combiner @sum --reducer @sum $IN out", check: wordCounts},
			{name: "printing loop", needs: "perl -e 1", script: `perl -ne 'print "$_\t1\n" for split' $IN >out/part`, check: printedPairs},
		},
		targets: []target{{elapsed, "hrun", "printing loop", 2.5}, {elapsed, "with a combiner", "hrun", 1}},
	}.run},

	{name: "tasks", title: "5,000 one-line tasks", run: race{
		input: taskLines,
		contenders: []contender{
			{name: "hrun", script: tasksJob, check: sameLines},
			{name: "xargs", check: sameLines,
				script: `nl -w 1 $IN | tr '\t\n' '\0' | xargs -0 -n 3 -P $CORES sh -c 'printf "%s\t%s\n" "$1" "$2" | cat >out/part$0'`},
			{name: "GNU parallel", needs: "parallel --version", check: sameLines,
				script: `parallel --will-cite -j $CORES 'printf "%s\n" {} | cat >out/part{#}' <$IN`},
		},
		targets: []target{{elapsed, "hrun", "xargs", 1.5}},
	}.run},
	{name: "operations", title: "system calls on the shared filesystem for each task", run: countOperations},

	{name: "tenfold-sort", title: "sort 10 GB, which takes 30 GB of disk", run: race{
		input: randomKeys,
		contenders: []contender{
			hrunSort,
			{name: "ten times", input: tenfoldKeys, script: sortJob, check: sortedLines},
			{name: "ten times, confined", input: tenfoldKeys, script: "ulimit -n 256; " + sortJob + " --mem 256M", check: sortedLines},
			// These two show how the machine itself scales, once the data outgrows its page cache.
			plainCopy,
			{name: "copy ten times", input: tenfoldKeys, script: plainCopy.script, check: sameLines},
		},
		targets: tenfoldTargets,
	}.run},
	{name: "tenfold-count", title: "count the words of 2.5 GiB", run: race{
		input:      zipfText,
		contenders: []contender{hrunCount, {name: "ten times", input: tenfoldText, script: countJob, check: wordCounts}},
		targets:    tenfoldTargets,
	}.run},

	{name: "tiny", title: "a tiny job on Grid Engine, from command to published output", onCluster: true, run: race{
		input: tinyLines, repeats: 3, settle: idleQueue,
		contenders: []contender{
			{name: "hrun -c 3", script: sortJob + onNodes, check: sortedLines},
			{name: "qsub -sync y", script: qsub + ` -sync y <<<"cp $IN out/part"`, check: sameLines},
			{name: "qsub until it has run", check: sameLines,
				script: qsub + ` <<<"cp $IN out/new; mv out/new out/part"; until [[ -e out/part ]]; do sleep 0.005; done`},
		},
		targets: []target{{elapsed, "hrun -c 3", "qsub -sync y", 1}},
	}.run},
	{name: "warm", title: "a tiny job on a cluster that is running", onCluster: true, run: race{
		input: tinyLines, repeats: 3,
		setUp:    "hrun cluster start -w 10m" + onNodes + " >master",
		settle:   `sleep "0.$((RANDOM % 10))$((RANDOM % 10))"`,
		tearDown: "hrun cluster stop $(<master)",
		contenders: []contender{
			{name: "hrun -jt", script: sortJob + " -jt $(<master)", check: sortedLines},
			{name: "qsub -sync y", script: qsub + ` -sync y <<<"cp $IN out/part"`, check: sameLines},
		},
		targets: []target{{elapsed, "hrun -jt", "qsub -sync y", 0.1}},
	}.run},
	{name: "array", title: "200 one-line tasks on Grid Engine's 12 slots", onCluster: true, run: race{
		input: arrayLines, settle: idleQueue,
		contenders: []contender{
			{name: "hrun -c 3", script: tasksJob + onNodes + " --slots 4", check: sameLines},
			{name: "array job", check: sameLines,
				script: qsub + ` -sync y -t 1-$(wc -l <$IN) <<<"sed -n \${SGE_TASK_ID}p $IN >out/part\$SGE_TASK_ID"`},
		},
	}.run},
	{name: "nodes", title: "sort 1 GB across the test cluster's three nodes", onCluster: true, run: race{
		input: randomKeys, settle: idleQueue,
		contenders: []contender{
			// With all of its host's slots, each node gets a host of its own.
			{name: "hrun -c 3", script: sortJob + onNodes + " --cpus 4", check: sortedLines},
			hrunSort,
		},
	}.run},
}

var tenfoldTargets = []target{{elapsed, "ten times", "hrun", 12}, {memory, "ten times", "hrun", 1.25}}

// cliff sorts awkward keys beside random ones.
func cliff(input *dataset) func(context.Context, *site, options, io.Writer) error {
	random := contender{name: "hrun on random keys", input: randomKeys, script: sortJob, check: sortedLines}
	return race{input: input, contenders: []contender{hrunSort, random, gnuSort}}.run
}

func hadoop(job string, check check) contender {
	const oracle = `"$SOURCE"/integration/oracle/hadoop-oracle`
	return contender{name: "Hadoop", needs: `find -H "$HADOOP_ORACLE_DIR" -name 'hadoop-client-api-*' | grep .`, check: check,
		script: "rmdir out; " + oracle + " " + job + " -Dmapreduce.job.reduces=4" +
			" -Dmapreduce.local.map.tasks.maximum=$CORES -Dmapreduce.local.reduce.tasks.maximum=$CORES $IN out"}
}

// spark runs a query of the table "lines" on the Spark whose jars serve as Hadoop.
func spark(query string, check check) contender {
	return contender{name: "Spark SQL", needs: `test -x "$HADOOP_ORACLE_DIR"/env/pyspark/bin/spark-sql`, check: check,
		script: `export SPARK_HOME=$HADOOP_ORACLE_DIR/env/pyspark SPARK_LOCAL_IP=127.0.0.1
			"$SPARK_HOME"/bin/spark-sql --master "local[$CORES]" --driver-memory 2g -c spark.ui.enabled=false \
				-c spark.sql.catalogImplementation=in-memory -c spark.sql.shuffle.partitions=4 -c spark.local.dir="$TMPDIR" \
				-e "CREATE TEMPORARY VIEW lines USING text OPTIONS (path '$IN'); INSERT OVERWRITE DIRECTORY 'out' USING text ` + query + `"`}
}
