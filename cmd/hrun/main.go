// Command hrun runs MapReduce jobs on this machine, on Grid Engine, on Slurm or over SSH.
package main

import (
	"os"

	"github.com/hrun/hrun/internal/cli"
)

func main() { os.Exit(cli.Main(cli.Options{})) }
