package cli

import (
	"github.com/spf13/cobra"

	"interlock/internal/demo"
)

func demoCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try Interlock against a simulated cluster and SSH host",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), listen, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the loopback `address` to serve on (default 127.0.0.1:7470, or a free port if that is taken)")
	return cmd
}
