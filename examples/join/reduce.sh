#!/bin/sh
# Adds the rows of input 0 to the rows of input 1 that have the same key.
# Equal keys keep the order of the input, so those of input 0 come first, and only they are held.
exec awk '
	BEGIN { FS = OFS = "\t" }
	# Adding "" compares keys as text; awk would take 1 and 01 as equal.
	$1 "" != key { key = $1 ""; held = 0 }
	{ rest = substr($0, length($1 FS $2 FS) + 1) }
	$2 == 0 { rows[++held] = rest; next }
	!held { unmatched++ }
	{ for (i = 1; i <= held; i++) print key, rows[i], rest }
	END { print "reporter:counter:join,unmatched," unmatched + 0 > "/dev/stderr" }
'
