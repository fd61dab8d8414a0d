#!/bin/sh
# Grows a population for 50 generations with each "rate capacity" on standard input.
# Prints its final size, and keeps its history as a side file.
exec awk '
	NF == 0 { next }
	NF != 2 { print "want a rate and a capacity, not: " $0 > "/dev/stderr"; exit 1 }
	{
		# The mappers of a job with reducers have no place for side files.
		kept = ENVIRON["HADOOP_WORK_OUTPUT_PATH"]
		history = kept == "" ? "/dev/null" : kept "/history-" $1 "-" $2 ".tsv"
		size = 10
		for (generation = 1; generation <= 50; generation++) {
			size = $1 * size * (1 - size / $2)
			printf "%d\t%.2f\n", generation, size > history
		}
		close(history)
		printf "%s\t%s\t%.2f\n", $1, $2, size
	}
'
