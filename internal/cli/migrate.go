package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"interlock/internal/config"
	"interlock/internal/daemon"
)

func migrateCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move the store from data_dir into PostgreSQL",
		Long: `Move the store in data_dir, with its requests, history and audit trail, into the
empty PostgreSQL database at database_url. Stop the daemon first.

The file is then marked as moved, and no daemon starts from it again. If the
move is interrupted, run the command again.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			head, err := daemon.Migrate(cfg)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Moved the store. Its audit trail ends at record %d, hash %x.\nGive every replica a copy of %s.\n", head.Seq, head.Hash[:], cfg.KeyFile)
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "config", defaultConfig, "the configuration `file`")
	return cmd
}
