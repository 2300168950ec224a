package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
)

// logFlags gives cmd the flags that shape its log, and returns what makes that log once they are parsed.
func logFlags(cmd *cobra.Command) func() (*slog.Logger, error) {
	format := cmd.Flags().String("log-format", "text", "the log's `format`: text or json")
	var level slog.Level
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	return func() (*slog.Logger, error) {
		switch options := (&slog.HandlerOptions{Level: level}); *format {
		case "text":
			return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)), nil
		case "json":
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)), nil
		default:
			return nil, fmt.Errorf("--log-format must be text or json, not %q", *format)
		}
	}
}
