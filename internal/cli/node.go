package cli

import (
	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/node"
)

func newNodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "node TICKET",
		Short:  "Be one machine of a cluster; this is what the scheduler starts",
		Hidden: true,
		Args:   expect(cobra.ExactArgs(1)),
		RunE:   func(_ *cobra.Command, args []string) error { return node.Main(args[0]) },
	}
}
