# Moves each centre to the mean of its points.
function flush() { if (n) print name "\t" x / n, y / n; n = x = y = 0 }
$1 != name { flush(); name = $1 }
{ n++; x += $2; y += $3 }
END { flush() }
