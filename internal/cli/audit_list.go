package cli

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/internal/audit"
	"interlock/internal/describe"
)

// trailFilters are the flags that go to the daemon as they are.
var trailFilters = map[string]string{
	"agent":   "only the records of this `agent`",
	"person":  "only what this `person` did",
	"guest":   "only the calls that touch the guest with this VMID or `name`",
	"action":  "only the calls with this `action`, such as guest.delete",
	"status":  "only the records with this `status`, such as denied",
	"kind":    "only the records of this `kind`, such as vote",
	"request": "only the records of the request with this `id`",
	"since":   "only from this `time` on: 2027-01-05T09:00:00Z, 2027-01-05 or 7d",
	"until":   "only before this `time`",
}

func auditListCommand() *cobra.Command {
	var limit int
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the newest records that match", Args: cobra.NoArgs}
	for name, usage := range trailFilters {
		cmd.Flags().String(name, "", usage)
	}
	cmd.Flags().IntVar(&limit, "limit", 100, "list at most this many, or all for 0")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write whole records, as JSON Lines")
	return asPerson(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		// A query with a filter has no gaps and no trailer, and this one leaves nothing else out.
		query := url.Values{"limit": {fmt.Sprint(limit)}, "since": {"1970-01-01"}}
		for name := range trailFilters {
			if flag := cmd.Flag(name); flag.Changed {
				query.Set(name, flag.Value.String())
			}
		}
		body, err := openTrail(cmd.Context(), client, query)
		if err != nil {
			return err
		}
		defer body.Close()
		if asJSON {
			_, err = io.Copy(cmd.OutOrStdout(), body)
			return err
		}
		listed, err := listRecords(cmd.OutOrStdout(), body)
		if err == nil && listed == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "No records.")
		} else if err == nil && listed == limit {
			fmt.Fprintln(cmd.ErrOrStderr(), "There may be older ones. Raise --limit, or narrow the list.")
		}
		return err
	})
}

// tableRows bounds what is held back to align the columns.
const tableRows = 1000

func listRecords(out io.Writer, lines io.Reader) (listed int, err error) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	err = eachRecord(lines, func(r audit.Record) error {
		if listed++; listed == 1 {
			fmt.Fprintln(table, "RECORD\tTIME\tKIND\tWHO\tSTATUS\tREQUEST\tWHAT")
		}
		who := cmp.Or(r.Agent, "-")
		if r.Person != "" {
			who = fmt.Sprintf("%s (%s)", r.Person, r.Channel)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Seq, r.Time.Format(time.RFC3339), r.Kind,
			describe.Escape(who), cmp.Or(r.Status, "-"), cmp.Or(describe.Escape(r.Request), "-"), gist(r))
		if listed%tableRows == 0 {
			return table.Flush()
		}
		return nil
	})
	return listed, cmp.Or(table.Flush(), err)
}

func eachRecord(lines io.Reader, take func(audit.Record) error) error {
	scanner := audit.NewScanner(lines)
	for scanner.Scan() {
		var record audit.Record
		if err := json.Unmarshal(scanner.Bytes(), &record); err != nil {
			return fmt.Errorf("reading a record: %w", cmp.Or(scanner.Err(), err))
		}
		if err := take(record); err != nil {
			return err
		}
	}
	return scanner.Err()
}

// gist says in one short line what a record tells of.
func gist(r audit.Record) string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	add(r.DryRun, "dry run")
	add(len(r.Plan) == 0 && r.Tool != "", r.Tool)
	for _, step := range r.Plan {
		add(true, step.Summary)
		if step.Command != nil {
			add(true, step.Command.Text)
		}
	}
	add(r.Step > 0, fmt.Sprint("step ", r.Step))
	add(r.Ballot.Decision != "", string(r.Ballot.Decision))
	add(r.Ballot.BreakGlass, "broke the glass")
	add(r.Ballot.Comment != "", r.Ballot.Comment)
	add(r.Kind == audit.Signed, fmt.Sprint("signed up to record ", r.Checkpoint.Head.Seq))
	add(r.Note != "", r.Note)
	if code := r.Outcome.ExitCode; code != nil {
		add(true, fmt.Sprint("exit code ", *code))
	}
	if r.Error != nil {
		add(true, string(r.Error.Code))
	}
	const longest = 160
	text := []rune(strings.Join(parts, "; "))
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	return describe.Escape(string(text))
}
