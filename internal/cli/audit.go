package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/internal/audit"
)

func auditCommand() *cobra.Command {
	return family("audit", "Read, export and verify the audit trail",
		auditListCommand(), auditExportCommand(), auditKeyCommand(), auditVerifyCommand())
}

// family groups commands. Left to itself, cobra would answer a misspelt one with help and success.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(members...)
	return cmd
}

func openTrail(ctx context.Context, client *api.Client, query url.Values) (io.ReadCloser, error) {
	return client.Open(ctx, http.MethodGet, "/api/audit?"+query.Encode(), nil)
}

func auditExportCommand() *cobra.Command {
	var after uint64
	var follow bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the trail as JSON Lines, ending in a signed trailer",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().Uint64Var(&after, "after", 0, "go on after the record with this `number`")
	cmd.Flags().BoolVar(&follow, "follow", false, "keep writing new records as they come, with no trailer")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		body, err := openTrail(cmd.Context(), client, url.Values{"after": {strconv.FormatUint(after, 10)}, "follow": {strconv.FormatBool(follow)}})
		if err != nil {
			return err
		}
		defer body.Close()
		lines := audit.NewScanner(body)
		lines.Split(wholeLines)
		for lines.Scan() {
			if _, err := cmd.OutOrStdout().Write(lines.Bytes()); err != nil {
				return err
			}
			last := bytes.LastIndexByte(bytes.TrimSpace(lines.Bytes()), '\n') + 1
			if heading, ok := audit.Peek(lines.Bytes()[last:]); ok {
				after = heading.Seq
			}
		}
		if lines.Err() == nil || follow && cmd.Context().Err() != nil {
			return nil
		}
		return fmt.Errorf("the export broke off (%w); --after %d goes on from there", lines.Err(), after)
	})
}

// wholeLines passes on as many lines as have come, and never part of one, so that a broken export can be continued.
var wholeLines bufio.SplitFunc = func(data []byte, _ bool) (int, []byte, error) {
	if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 {
		return end, data[:end], nil
	}
	return 0, nil, nil
}

func auditKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Print the public key that verifies the trail", Args: cobra.NoArgs}
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		body, err := client.Open(cmd.Context(), http.MethodGet, "/api/audit/key", nil)
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(cmd.OutOrStdout(), body)
		return err
	})
}
