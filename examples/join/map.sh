#!/bin/sh
# Keys each row by its first column, and marks it with the input that it came from: 0 or 1.
exec awk '
	BEGIN { FS = OFS = "\t" }
	NF { $1 = $1 OFS ENVIRON["HRUN_INPUT_INDEX"]; print }
'
