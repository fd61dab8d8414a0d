package ssh

import (
	_ "embed"

	"github.com/hrun/hrun/internal/batch"
)

//go:embed remote.sh
var library string

// call returns the script that calls a function of remote.sh, with each argument as one word.
func call(function string, args ...string) string {
	return library + function + " " + batch.Quote(args...)
}
