package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"interlock/internal/identity"
)

func tokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Make a token for an agent or a person",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			token := identity.NewToken()
			fmt.Fprintf(cmd.OutOrStdout(), "Token, shown only now:\n\n  %s\n\nFor its agent's or person's section of the configuration:\n\n  token_sha256 = %q\n",
				token, identity.HashToken(token))
		},
	}
}
