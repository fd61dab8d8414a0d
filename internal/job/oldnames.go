package job

import (
	"maps"
	"slices"
)

// OldNames lists the names that CurrentName translates.
func OldNames() []string { return slices.Sorted(maps.Keys(currentNames())) }
