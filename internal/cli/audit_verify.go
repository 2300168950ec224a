package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"interlock/internal/audit"
)

func auditVerifyCommand() *cobra.Command {
	var keyFile string
	var checkpoints []string
	cmd := &cobra.Command{
		Use:   "verify FILE --key FILE",
		Short: "Check an export, with nothing but the public key",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if keyFile == "" {
				return errors.New("--key must name the file of the public key, which `interlock audit key` prints")
			}
			text, err := readSaved(keyFile)
			if err != nil {
				return fmt.Errorf("--key: %w", err)
			}
			key, err := audit.DecodeKey(text)
			if err != nil {
				return fmt.Errorf("--key %s: %w", keyFile, err)
			}
			published, err := readCheckpoints(checkpoints)
			if err != nil {
				return fmt.Errorf("--checkpoint: %w", err)
			}
			export, err := openInput(cmd, args[0])
			if err != nil {
				return err
			}
			defer export.Close()
			proof, err := interruptible(cmd.Context(), func() (audit.Proof, error) { return audit.Verify(export, key, published) })
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			printProof(cmd.OutOrStdout(), proof, len(published))
			return nil
		},
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "the `file` of the daemon's public key")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "a published checkpoint's `text`, or a file that holds some, such as the log; may be repeated")
	return cmd
}

// openInput opens a file, or standard input for "-".
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}

func readCheckpoints(arguments []string) (all []audit.Checkpoint, err error) {
	for _, argument := range arguments {
		text := argument
		if !strings.Contains(argument, "interlock checkpoint ") {
			content, err := os.ReadFile(argument)
			if err != nil {
				return nil, err
			}
			text = string(content)
		}
		found, err := audit.FindCheckpoints(text)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no checkpoint in %s", argument)
		}
		all = append(all, found...)
	}
	return all, nil
}

func printProof(out io.Writer, proof audit.Proof, checkpoints int) {
	fmt.Fprintf(out, "The trail is whole up to record %d, as exported at %s.\n", proof.Head.Seq, proof.Exported.Format(time.RFC3339))
	if pruned := proof.Head.Seq - proof.Records; pruned > 0 {
		fmt.Fprintf(out, "Retention has removed %d of those records, and signed for each.\n", pruned)
	}
	if checkpoints > 0 {
		fmt.Fprintf(out, "It passes through the %d published checkpoint(s).\n", checkpoints)
	}
}
