package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/internal/describe"
)

func freezeCommand() *cobra.Command {
	var body api.Freeze
	cmd := &cobra.Command{Use: "freeze", Short: "Stop the changes of all agents, or of one", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&body.Agent, "agent", "", "freeze only this `agent`")
	cmd.Flags().StringVar(&body.Reason, "reason", "", "why, for agents and the record")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		return changeFreezes(cmd, client, "/api/freeze", body)
	})
}

func unfreezeCommand() *cobra.Command {
	var body api.Unfreeze
	cmd := &cobra.Command{Use: "unfreeze", Short: "Lift a freeze, as an admin", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&body.Agent, "agent", "", "lift the freeze of this `agent`, instead of the one of all")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		return changeFreezes(cmd, client, "/api/unfreeze", body)
	})
}

// changeFreezes prints all that is frozen afterwards, since lifting one freeze may leave another.
func changeFreezes(cmd *cobra.Command, client *api.Client, path string, body any) error {
	now, err := client.Post[api.Freezes](cmd.Context(), path, body)
	if err != nil {
		return err
	}
	if len(now.Freezes) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "Nothing is frozen.")
	}
	for _, freeze := range now.Freezes {
		fmt.Fprintln(cmd.OutOrStdout(), describe.Freeze(freeze))
	}
	return nil
}
