package cli

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"interlock/internal/bridge"
)

func stdioCommand() *cobra.Command {
	var caFile string
	cmd := &cobra.Command{
		Use:   "stdio",
		Short: "Relay MCP to the daemon, for a client that only starts programs",
		Long: `Relay MCP between standard input and output and the daemon.

INTERLOCK_URL is the daemon's address, and INTERLOCK_TOKEN the agent's token.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			origin, err := daemonOrigin()
			if err != nil {
				return err
			}
			token, err := onlyToken([]byte(os.Getenv("INTERLOCK_TOKEN")), "INTERLOCK_TOKEN")
			if err != nil {
				return err
			}
			client, err := daemonHTTP(caFile)
			if err != nil {
				return err
			}
			return bridge.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), bridge.Options{
				Endpoint: origin + "/mcp", Token: token, Client: client,
				Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)),
			})
		},
	}
	cmd.Flags().StringVar(&caFile, "ca-file", "", "trust the certificates in this PEM `file` (default $INTERLOCK_CA_FILE, or the system's)")
	return cmd
}
