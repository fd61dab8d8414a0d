package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/format"
)

func newCatCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cat PATH...",
		Short: "Print output directories, SequenceFiles and compressed files as text",
		Args:  expect(cobra.MinimumNArgs(1)),
		RunE:  func(_ *cobra.Command, paths []string) error { return format.Cat(os.Stdout, paths...) },
	}
}
