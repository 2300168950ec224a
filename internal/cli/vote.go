package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"interlock/internal/api"
	"interlock/internal/approval"
)

func approveCommand() *cobra.Command {
	var body api.Approval
	var yes bool
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Approve a request",
		Long:  "Approve a request. On a terminal, it is shown whole first, and you are asked to confirm.",
		Args:  cobra.ExactArgs(1),
	}
	cmd.Flags().StringVarP(&body.Comment, "comment", "m", "", "a comment, for the agent and the record")
	cmd.Flags().BoolVar(&body.Grant, "grant", false, "also give the grant that the request offers")
	cmd.Flags().BoolVar(&body.BreakGlass, "break-glass", false, "stand in for the quorum; needs --comment")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "neither show the request nor ask")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if !yes && term.IsTerminal(int(os.Stdin.Fd())) {
			if err := confirmApproval(cmd, client, args[0], body); err != nil {
				return err
			}
		}
		return castVote(cmd, client, args[0], "approve", body)
	})
}

func rejectCommand() *cobra.Command {
	var body api.Rejection
	cmd := &cobra.Command{Use: "reject ID", Short: "Reject a request", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVarP(&body.Comment, "comment", "m", "", "why, for the agent and the record")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		return castVote(cmd, client, args[0], "reject", body)
	})
}

func confirmApproval(cmd *cobra.Command, client *api.Client, id string, body api.Approval) error {
	shown, err := showRequest(cmd, client, id)
	if err != nil {
		return err
	}
	if shown.Status != approval.Pending {
		return fmt.Errorf("the request is no longer pending: it is %s", shown.Status)
	}
	question := "Approve"
	if body.BreakGlass {
		question = "Break the glass, and approve"
	} else if body.Grant {
		question = cmp.Or(shown.Grant, question)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\n%s\n%s? [y/N] ", shown.Title, question)
	answer, _ := interruptible(cmd.Context(), func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("no vote was cast")
	}
	return nil
}

func castVote(cmd *cobra.Command, client *api.Client, id, decision string, body any) error {
	path, err := requestPath(id)
	if err != nil {
		return err
	}
	request, err := client.Post[api.Request](cmd.Context(), path+"/"+decision, body)
	if err != nil {
		return err
	}
	d := request.Description
	waiting := "Your approval counts. Waiting for " + d.WaitsFor() + "."
	lines := append([]string{d.Title, cmp.Or(d.Outcome, waiting)}, d.Notes...)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}
