package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hrun/hrun/internal/format"
	"github.com/hrun/hrun/internal/report"
)

func newCatCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cat PATH...",
		Short: "Print output directories, SequenceFiles and compressed files as text",
		Args:  expect(cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, paths []string) error {
			if !term.IsTerminal(int(os.Stdout.Fd())) {
				return format.Cat(os.Stdout, paths...)
			}
			screen := report.NewPrintableWriter(os.Stdout)
			return errors.Join(format.Cat(screen, paths...), screen.Close())
		},
	}
}
