// Package perl holds the Perl library with which scripts become jobs: Hadoop::Runner and its roles.
package perl

import "embed"

// Library holds the modules under lib/, as in lib/Hadoop/Runner.pm.
//
//go:embed lib
var Library embed.FS
