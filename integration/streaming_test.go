//go:build cluster

package integration

import "testing"

func TestAStreamingScriptRunsUnchanged(t *testing.T) {
	s := newSite(t)
	s.script("job.sh", `set -e
		hadoop fs -put "$EXAMPLES/wordcount/input" hdfs:///words
		hadoop jar "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar -files map.py -input hdfs:///words \
			-output "hdfs:///$1" -mapper map.py -reducer reduce.py -numReduceTasks 2
		hadoop fs -getmerge "hdfs:///$1" "$1"
		hadoop fs -rm -r hdfs:///words`)
	s.sh(`eval "$(hrun hadoop install hadoop)"
		install -m 644 "$EXAMPLES"/wordcount/*.py .
		./job.sh here
		HRUN_CLUSTER=2 HRUN_SCHEDULER=sge ./job.sh there
		grep -q 'host=node' .home/clusters/*/*.log
		test -s here
		cmp here there`)
	s.awaitNothingLeft()
}
