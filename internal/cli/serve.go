package cli

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"interlock/internal/config"
	"interlock/internal/daemon"
)

// defaultConfig is the file that commands read unless told otherwise.
const defaultConfig = "config.toml"

func serveCommand() *cobra.Command {
	var path string
	var restored bool
	var openLog func() (*slog.Logger, error)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			log, err := openLog()
			if err != nil {
				return err
			}
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			d, err := daemon.Open(cfg, log)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, d.Close()) }()
			if restored {
				if err := d.Restore("a snapshot or a dump"); err != nil {
					return err
				}
			}
			d.ReloadFrom(path, hangups)
			listener, err := net.Listen("tcp", cfg.Listen)
			if err != nil {
				return err
			}
			go spareMemory(cmd.Context())
			return d.Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&path, "config", defaultConfig, "the configuration `file`")
	cmd.Flags().BoolVar(&restored, "restored", false, "the store comes from a VM snapshot or pg_restore: end its open requests, drop grants and sign-ins, and freeze")
	openLog = logFlags(cmd)
	return cmd
}
