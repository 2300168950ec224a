package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"interlock/internal/api"
)

func backupCommand() *cobra.Command {
	return asPerson(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save a consistent copy of the running daemon's store (admins only)",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		path := args[0]
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and a backup replaces no file", path)
		}
		// A download that breaks off must not look like a backup.
		partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-*")
		if err != nil {
			return fmt.Errorf("%s cannot be written: %w", path, errors.Unwrap(err))
		}
		defer os.Remove(partial.Name())
		defer partial.Close()
		body, err := client.Open(cmd.Context(), http.MethodPost, "/api/backup", nil)
		if err != nil {
			return err
		}
		defer body.Close()
		size, err := io.Copy(partial, body)
		if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
			return fmt.Errorf("the backup broke off, and nothing was saved: %w", err)
		}
		if err := os.Rename(partial.Name(), path); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Saved %s (%s).\nIt opens only with the daemon's key_file, which is not in it: keep a copy of that too, in another place.\n",
			path, humanize.IBytes(uint64(size)))
		return nil
	})
}
