package cli

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"interlock/internal/api"
	"interlock/internal/audit"
	"interlock/internal/describe"
	"interlock/internal/replay"
	"interlock/policy"
)

// explained is one decision to explain, and then its explanation.
type explained struct {
	// Record, Kind and Step say where in the trail it was found.
	Record             uint64     `json:"record,omitzero"`
	Kind               audit.Kind `json:"kind,omitzero"`
	Step               int        `json:"step,omitzero"`
	policy.Explanation `json:",embed"`
	// Error says why the policy could not judge, and so refused.
	Error string `json:"error,omitzero"`
}

func policyExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain ID|FILE [DIR]",
		Short: "Show which rules fire for a request, or for an input",
		Long: `Show which rules fire for a request, or for an input in a JSON file ("-" is standard input).

A request is explained by the policy as it stood then, and an input by the one
in force. With DIR, the policy in that folder explains either.`,
		Args: paths(2),
	}
	options, connect := policyFlags(cmd), personFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "write the explanations as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var e explainer
		if len(args) == 2 {
			if e.local, err = loadPolicy(options(args[1])); err != nil {
				return err
			}
		}
		id := strings.ToLower(path.Base(args[0]))
		if !api.IsID(id) {
			id, err = "", e.readInput(cmd, args[0])
		}
		if err == nil && (id != "" || e.local == nil) {
			e.client, err = connect()
		}
		if err == nil && id != "" {
			err = e.readRequest(cmd.Context(), id)
		}
		if err == nil {
			err = e.explain(cmd.Context())
		}
		if err != nil {
			return withAdvice(err)
		}
		return e.print(cmd.OutOrStdout(), *asJSON)
	}
	return cmd
}

type explainer struct {
	// local, if it is set, stands in for the daemon's policies.
	local     *policy.Engine
	client    *api.Client
	decisions []explained
}

func (e *explainer) readInput(cmd *cobra.Command, name string) error {
	file, err := openInput(cmd, name)
	if err != nil {
		return fmt.Errorf("that is neither the whole id of a request nor a file: %w", err)
	}
	defer file.Close()
	var input policy.Input
	err = json.UnmarshalRead(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), &input, json.RejectUnknownMembers(true))
	if err == nil && (input.Action == "" || input.Risk == "") {
		err = errors.New("it needs an action and a risk")
	}
	if err != nil {
		return fmt.Errorf("%s is not a policy input: %w", name, err)
	}
	e.decisions = []explained{{Revision: api.CurrentPolicy, Input: input}}
	return nil
}

func (e *explainer) readRequest(ctx context.Context, id string) error {
	body, err := openTrail(ctx, e.client, url.Values{"request": {id}})
	if err != nil {
		return err
	}
	defer body.Close()
	err = eachRecord(body, func(r audit.Record) error {
		for _, j := range r.Judgements {
			e.decisions = append(e.decisions, explained{Record: r.Seq, Kind: r.Kind, Step: j.Step, Revision: r.Revision, Input: j.Input})
		}
		return nil
	})
	if err == nil && len(e.decisions) == 0 {
		return fmt.Errorf("the trail holds no decision on a request %s", id)
	}
	return err
}

func (e *explainer) explain(ctx context.Context) (err error) {
	engines := map[string]*policy.Engine{}
	for i := range e.decisions {
		d := &e.decisions[i]
		engine := e.local
		if engine == nil && engines[d.Revision] == nil {
			if engines[d.Revision], err = fetchPolicy(ctx, e.client, d.Revision); err != nil {
				return err
			}
		}
		if engine == nil {
			engine = engines[d.Revision]
		}
		if explanation, failure := engine.Explain(ctx, d.Input); failure != nil {
			d.Revision, d.Decision.Effect, d.Error = engine.Revision(), policy.Deny, failure.Error()
		} else {
			d.Explanation = explanation
		}
	}
	return ctx.Err()
}

func (e *explainer) print(out io.Writer, asJSON bool) error {
	if asJSON {
		return printJSON(out, e.decisions)
	}
	var text bytes.Buffer
	for i, d := range e.decisions {
		if i > 0 {
			text.WriteString("\n")
		}
		if err := d.write(&text); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, describe.EscapeLines(text.String()))
	return err
}

func (d explained) write(out *bytes.Buffer) error {
	fmt.Fprintln(out, replay.Subject(d.Input))
	switch {
	case d.Kind == audit.Call:
		fmt.Fprintf(out, "Step %d, when it was asked for (record %d).\n", d.Step, d.Record)
	case d.Kind != "":
		fmt.Fprintf(out, "Step %d, at the re-check (record %d).\n", d.Step, d.Record)
	}
	var input bytes.Buffer
	if err := printJSON(&input, d.Input); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nInput:\n%s\nRules that fire in policy %s:\n", indent(input.String(), "  "), d.Revision)
	if len(d.Fired) == 0 {
		out.WriteString("  none\n")
	}
	for _, rule := range d.Fired {
		waived := ""
		if rule.Waived {
			waived = " (waived)"
		}
		fmt.Fprintf(out, "  %s:%d: %s %s%s\n", rule.File, rule.Line, rule.Set, describe.Escape(rule.Rule), waived)
		if rule.Message != rule.Rule {
			fmt.Fprintf(out, "    %s\n", describe.Escape(rule.Message))
		}
		out.WriteString(indent(rule.Source, "    | "))
	}
	fmt.Fprintf(out, "\nDecision: %s: %s\n%s", d.Decision.Effect, replay.OutcomeOf(d.Decision), indent(describe.Escape(d.Error), "  "))
	return nil
}
