#!/bin/sh
# k-means as ten jobs on one kept cluster, which waits in the queue only once.
#
#   kmeans.sh POINTS CENTRES WORKDIR [flags for `hrun cluster start`, such as -c 10]
#
# POINTS has "x y" lines and CENTRES "name TAB x y" lines. The final centres go to stdout.
set -eu
here=$(dirname "$0")
points=$1 centres=$2 work=$3
shift 3

master=$(hrun cluster start --name kmeans -w 5m "$@")
trap 'hrun cluster stop "$master"' EXIT

for round in 1 2 3 4 5 6 7 8 9 10; do
	hrun -jt "$master" --quiet -r 2 \
		--file "$centres#centres" --file "$here/assign.awk" --file "$here/average.awk" \
		--mapper 'awk -f assign.awk' --reducer 'awk -f average.awk' "$points" "$work/$round"
	centres=$work/centres.$round
	hrun cat "$work/$round" | sort >"$centres"
done
cat "$centres"
