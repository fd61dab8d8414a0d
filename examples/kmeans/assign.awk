# Gives each point the name of its nearest centre as a key.
BEGIN {
	while ((getline < "centres") > 0)
		if (NF) { k++; name[k] = $1; x[k] = $2; y[k] = $3 }
}
NF {
	for (i = 1; i <= k; i++) {
		distance = ($1 - x[i]) ^ 2 + ($2 - y[i]) ^ 2
		if (i == 1 || distance < least) { least = distance; nearest = name[i] }
	}
	print nearest "\t" $1, $2
}
