package cli

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionNamesOnlyHrunsOwnCommit(t *testing.T) {
	own, stamp := debug.Module{Path: modulePath, Version: "v1.2.0"}, []debug.BuildSetting{{Key: "vcs.revision", Value: "abc123"}}
	for want, info := range map[string]*debug.BuildInfo{
		"v1.2.0 (commit abc123, go1, ":  {Main: own, Settings: stamp},
		"v1.2.0 (commit unknown, go1, ": {Main: own},
		"v1.2.0 (go1, ":                 {Main: debug.Module{Path: "example.org/job"}, Deps: []*debug.Module{&own}, Settings: stamp},
	} {
		info.GoVersion = "go1"
		if got := describeBuild(info); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q...", got, want)
		}
	}
}
