package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const modulePath = "github.com/hrun/hrun"

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print hrun's version and the commit that it was built from",
		Args:  expect(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("hrun version", version())
			return err
		},
	}
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(cmp.Or(info, new(debug.BuildInfo)))
}

// describeBuild words what the Go toolchain records in every binary that is built in a clone.
func describeBuild(info *debug.BuildInfo) string {
	platform := fmt.Sprintf("%s, %s/%s", info.GoVersion, runtime.GOOS, runtime.GOARCH)
	for _, dependency := range info.Deps {
		if dependency.Path == modulePath { // This is somebody's Go job, and the commit is theirs.
			return fmt.Sprintf("%s (%s)", dependency.Version, platform)
		}
	}
	commit := "unknown"
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value
		}
	}
	return fmt.Sprintf("%s (commit %s, %s)", info.Main.Version, commit, platform)
}
