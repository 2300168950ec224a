package cli

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"interlock/internal/api"
	"interlock/policy"
)

func policyCommand() *cobra.Command {
	return family("policy", "Check, test, explain and replay Rego",
		policyCheckCommand(), policyTestCommand(), policyExplainCommand(), policyReplayCommand(), policyStockCommand())
}

// policyFlags adds the flags that say how to load the policy at a path.
func policyFlags(cmd *cobra.Command) func(path string) policy.Options {
	stock := cmd.Flags().Bool("stock", true, "include the stock rules, as policy.stock does")
	bundleKey := cmd.Flags().String("bundle-key", "", "take DIR for a signed bundle, and verify it with the public key in this `file`")
	return func(path string) policy.Options {
		if *bundleKey != "" {
			return policy.Options{Stock: *stock, Bundle: path, BundleKeyFile: *bundleKey}
		}
		return policy.Options{Stock: *stock, Dir: path}
	}
}

// paths accepts from one to most arguments. An empty one, as from a variable
// that is not set, would quietly mean the stock rules alone.
func paths(most int) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.RangeArgs(1, most), func(_ *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("an argument is empty")
		}
		return nil
	})
}

// listProblems starts each of a policy's problems on a line of its own, where editors and CI look for a file's name.
func listProblems(err error) error {
	if problems, ok := errors.AsType[policy.Problems](err); ok {
		return fmt.Errorf("the policy has %d problem(s):\n%w", len(problems), err)
	}
	return err
}

func loadPolicy(options policy.Options) (*policy.Engine, error) {
	engine, err := policy.Load(options)
	return engine, listProblems(err)
}

// fetchPolicy rebuilds a policy that has been in force, from the text that the daemon has kept.
func fetchPolicy(ctx context.Context, client *api.Client, revision string) (*policy.Engine, error) {
	sources, err := client.Get[policy.Sources](ctx, "/api/audit/policies/"+url.PathEscape(revision))
	if err != nil {
		return nil, err
	}
	if revision != api.CurrentPolicy && sources.Revision() != revision {
		return nil, fmt.Errorf("the text that is kept for policy %s has been altered", revision)
	}
	return policy.Compile(sources)
}

func printJSON(out io.Writer, value any) error {
	text, err := json.Marshal(value, jsontext.WithIndent("  "), json.Deterministic(true))
	if err == nil {
		_, err = fmt.Fprintf(out, "%s\n", text)
	}
	return err
}

func policyCheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check DIR", Short: "Compile a policy strictly, as the daemon would", Args: paths(1)}
	options := policyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		engine, err := loadPolicy(options(args[0]))
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "No problems. The revision is %s.\n", engine.Revision())
		if groups := engine.Groups(); len(groups) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Its reviews ask for people in: %s.\n", strings.Join(groups, ", "))
		}
		return nil
	}
	return cmd
}

func policyStockCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stock DIR",
		Short: "Write the stock rules into a new folder, to read them or for `opa test`",
		Args:  paths(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := policy.WriteStock(args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote the stock rules. To test yours on top of them: opa test %s YOUR_RULES\n", args[0])
			return nil
		},
	}
}

func policyTestCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "test DIR", Short: "Run a policy's Rego tests on top of the stock rules", Args: paths(1)}
	options := policyFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "write the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := policy.Test(cmd.Context(), options(args[0]))
		switch {
		case err != nil:
			return listProblems(err)
		case len(report.Results) == 0:
			return fmt.Errorf("%s has no tests: they are rules named test_… in files named …_test.rego", args[0])
		case *asJSON:
			err = printJSON(cmd.OutOrStdout(), report)
		default:
			printTests(cmd.OutOrStdout(), report)
		}
		if report.Failed() > 0 {
			return fmt.Errorf("%d of %d test(s) failed", report.Failed(), len(report.Results))
		}
		return err
	}
	return cmd
}

func printTests(out io.Writer, report policy.TestReport) {
	for _, test := range report.Results {
		switch {
		case test.Failure != "":
			fmt.Fprintf(out, "FAIL  %s\n      %s:%d: %s\n", test.Name, test.File, test.Line, test.Failure)
			fmt.Fprint(out, indent(test.Output, "      "))
		case test.Skipped:
			fmt.Fprintf(out, "SKIP  %s\n", test.Name)
		default:
			fmt.Fprintf(out, "PASS  %s\n", test.Name)
		}
	}
	fmt.Fprintf(out, "\nCoverage: %.1f%%\n", report.Coverage)
	for _, file := range report.Files {
		if len(file.Missed) > 0 {
			fmt.Fprintf(out, "  %s: %.1f%%, no test reaches line(s) %s\n", file.File, file.Coverage, strings.Trim(fmt.Sprint(file.Missed), "[]"))
		}
	}
}

// indent puts a margin before each line, and ends the last.
func indent(text, margin string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(margin + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
