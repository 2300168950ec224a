package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/internal/fault"
	"interlock/internal/replay"
	"interlock/internal/trail"
	"interlock/policy"
)

// exitCode ends the program with nothing more to say.
type exitCode int //nolint:errname // It is a result, and no failure.

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// errWouldChange sets a replay's finding apart from its failure to run, which is 1.
const errWouldChange exitCode = 2

// replayFailures says, for each value of --fail-on, which reports fail.
var replayFailures = map[string]func(*replay.Report) bool{
	"change":    func(r *replay.Report) bool { return r.Changed > 0 },
	"loosening": (*replay.Report).Loosens,
	"never":     func(*replay.Report) bool { return false },
}

type replayFlags struct {
	from, against, since, failOn string
	asJSON                       bool
	options                      func(path string) policy.Options
	connect                      func() (*api.Client, error)
}

func policyReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DIR",
		Short: "Judge recorded calls again under a candidate policy, and say what would change",
		Long: `Judge recorded calls again under the policy in DIR, and say what would change.

The history comes from the daemon, and DIR is compared with the policy in force.
With --from it comes from an export, and DIR is compared with what was recorded.

The exit code is 0 for no change, 2 for a change, and 1 if the replay could not run.`,
		Args: paths(1),
	}
	f := replayFlags{options: policyFlags(cmd), connect: personFlags(cmd)}
	cmd.Flags().StringVar(&f.from, "from", "", "read the export in this `file` (- for standard input), and not the daemon")
	cmd.Flags().StringVar(&f.against, "against", "", "compare with the policy in this `folder` or bundle")
	cmd.Flags().StringVar(&f.since, "since", "", "replay only from this `time` on: 2027-01-05T09:00:00Z, 2027-01-05 or 7d")
	cmd.Flags().StringVar(&f.failOn, "fail-on", "change", "exit with 2 on any change, only on loosening, or never")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "write the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fails, known := replayFailures[f.failOn]
		if !known {
			return fmt.Errorf("--fail-on: %s", fault.Choices(f.failOn, []string{"change", "loosening", "never"}))
		}
		report, err := f.replay(cmd, args[0])
		if err != nil {
			return withAdvice(err)
		}
		if f.asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), report)
		}
		if err == nil && fails(report) {
			return errWouldChange
		}
		return err
	}
	return cmd
}

func (f replayFlags) replay(cmd *cobra.Command, dir string) (_ *replay.Report, err error) {
	var o replay.Options
	if f.since != "" {
		if o.Since, err = trail.ParseTime(f.since, time.Now()); err != nil {
			return nil, fmt.Errorf("--since: %w", err)
		}
	}
	if o.Candidate, err = loadPolicy(f.beside(dir, f.against)); err != nil {
		return nil, err
	}
	if f.against != "" {
		if o.Baseline, err = loadPolicy(f.beside(f.against, dir)); err != nil {
			return nil, fmt.Errorf("--against: %w", err)
		}
	}
	history, err := f.openHistory(cmd, &o)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	debug.SetGCPercent(400) // Rego makes much garbage, and a replay keeps almost nothing
	o.Progress = progressTo(cmd.ErrOrStderr())
	return replay.Run(cmd.Context(), history, o)
}

// beside says how to load one of two policies. Where a folder is compared with a bundle, the key is the bundle's alone.
func (f replayFlags) beside(path, other string) policy.Options {
	options := f.options(path)
	if isFolder(path) && other != "" && !isFolder(other) {
		return policy.Options{Stock: options.Stock, Dir: path}
	}
	return options
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// openHistory also takes the daemon's policy as the baseline, if there is none yet.
func (f replayFlags) openHistory(cmd *cobra.Command, o *replay.Options) (io.ReadCloser, error) {
	if f.from != "" {
		return openExport(cmd, f.from)
	}
	client, err := f.connect()
	if err == nil && o.Baseline == nil {
		o.Baseline, err = fetchPolicy(cmd.Context(), client, api.CurrentPolicy)
	}
	if err != nil {
		return nil, err
	}
	return openTrail(cmd.Context(), client, url.Values{"since": {o.Since.UTC().Format(time.RFC3339Nano)}})
}

// openExport refuses an empty file, which is what a failed `audit export > FILE` leaves, and would pass any policy.
func openExport(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReader(file)
	if _, err := interruptible(cmd.Context(), func() ([]byte, error) { return text.Peek(1) }); err != nil {
		file.Close()
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("--from: %s is empty, and an export never is", path)
		}
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{text, file}, nil
}

// progressTo writes a line every few seconds, which suits a terminal and a CI log alike.
func progressTo(out io.Writer) func(decisions int) {
	const every = 2 * time.Second
	last := time.Now()
	return func(decisions int) {
		if time.Since(last) >= every {
			last = time.Now()
			fmt.Fprintf(out, "Replayed %s decisions…\n", humanize.Comma(int64(decisions)))
		}
	}
}
