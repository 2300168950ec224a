package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"interlock/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, the policy, the store and every backend",
		Long:  "Check the configuration, the policy, the store and every backend. Run it as the daemon's user, whether or not the daemon is running.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			failed, out := 0, cmd.OutOrStdout()
			for finding := range doctor.Examine(cmd.Context(), path) {
				const indent = "\n      "
				fmt.Fprintf(out, "%-5s %s: %s", finding.Verdict, finding.About, strings.ReplaceAll(finding.Text, "\n", indent))
				if finding.Fix != "" {
					fmt.Fprint(out, indent, "Fix: ", finding.Fix)
				}
				fmt.Fprintln(out)
				if finding.Verdict == doctor.Fail {
					failed++
				}
			}
			if failed > 0 {
				return fmt.Errorf("%d of the checks failed", failed)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "config", defaultConfig, "the configuration `file`")
	return cmd
}
