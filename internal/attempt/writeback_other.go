//go:build !linux

package attempt

import "os"

func writeBack(*os.File) {}
