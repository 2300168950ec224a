package cli

import (
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/internal/approval"
	"interlock/internal/describe"
)

func requestsCommand() *cobra.Command {
	var status, agent, search string
	var limit int
	cmd := &cobra.Command{
		Use:   "requests [ID]",
		Short: "List the pending requests, or show one whole",
		Args:  cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&status, "status", string(approval.Pending), "list those with this `status`, or all")
	cmd.Flags().StringVar(&agent, "agent", "", "list only those of this `agent`")
	cmd.Flags().StringVar(&search, "search", "", "list only those with all these `words`")
	cmd.Flags().IntVar(&limit, "limit", api.DefaultLimit, "list at most this many")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if len(args) == 1 {
			_, err := showRequest(cmd, client, args[0])
			return err
		}
		if status == "all" {
			status = ""
		}
		return listRequests(cmd, client, url.Values{"status": {status}, "agent": {agent}, "q": {search}}, limit)
	})
}

// requestPath takes an id, or the link to a request's page.
func requestPath(id string) (string, error) {
	if id = strings.ToLower(path.Base(strings.TrimSpace(id))); !api.IsID(id) {
		return "", fmt.Errorf("%q is not the whole id of a request; interlock requests lists them", id)
	}
	return "/api/requests/" + id, nil
}

// showRequest asks for stdin and file content too, since nobody can judge a request without them.
func showRequest(cmd *cobra.Command, client *api.Client, id string) (shown describe.Description, _ error) {
	path, err := requestPath(id)
	if err != nil {
		return shown, err
	}
	request, err := client.Get[api.Request](cmd.Context(), path+"?reveal=true")
	if err != nil {
		return shown, err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), request.Description.FullText())
	return request.Description, err
}

func listRequests(cmd *cobra.Command, client *api.Client, query url.Values, limit int) error {
	var all []api.Request
	for more := true; more; more = query.Get("cursor") != "" && len(all) < limit {
		query.Set("limit", strconv.Itoa(min(limit-len(all), api.MaxLimit)))
		page, err := client.Get[api.Requests](cmd.Context(), "/api/requests?"+query.Encode())
		if err != nil {
			return err
		}
		all = append(all, page.Requests...)
		query.Set("cursor", page.NextCursor)
	}
	if len(all) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "No requests.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATUS\tAGENT\tAGE\tREQUEST")
	for _, r := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.ID, r.Status, describe.Escape(r.Agent), describe.Span(time.Since(r.CreatedAt)), r.Summary)
	}
	if query.Get("cursor") != "" {
		defer fmt.Fprintln(cmd.ErrOrStderr(), "There are more. Raise --limit, or narrow the list.")
	}
	return table.Flush()
}
