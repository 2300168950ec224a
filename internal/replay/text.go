package replay

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"interlock/internal/describe"
	"interlock/internal/plan"
	"interlock/policy"
)

// String is the report for a person to read.
func (r *Report) String() string {
	var b strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&b, "%s → %s: %s\n  was  %s\n  now  %s\n", c.Old.Effect, c.New.Effect, decisions(c.Decisions), c.Old, c.New)
		for _, e := range c.Examples {
			fmt.Fprintf(&b, "  %s\n", e)
		}
		b.WriteString("\n")
	}
	switch {
	case r.Decisions == 0:
		b.WriteString("There are no recorded decisions to replay.\n")
	case r.Changed == 0:
		fmt.Fprintf(&b, "No change in %s.\n", decisions(r.Decisions))
	default:
		fmt.Fprintf(&b, "%s of %s would change.\n", humanize.Comma(int64(r.Changed)), decisions(r.Decisions))
	}
	if r.Changed > 0 && r.Baseline == "" && len(r.Revisions) > 1 {
		fmt.Fprintf(&b, "They were recorded under %d revisions, so this includes what earlier edits changed; --against leaves that out.\n", len(r.Revisions))
	}
	return b.String()
}

func decisions(n int) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, "decision", "")
}

// String names the rules.
func (o Outcome) String() string {
	if o.Failed {
		return "the policy fails"
	}
	text := strings.Join(o.Rules, ", ")
	if len(o.Waived) > 0 {
		text += "; waives " + strings.Join(o.Waived, ", ")
	}
	if o.Harmless {
		text += "; counts as a read"
	}
	return describe.Escape(text)
}

// String says when the decision was made, and on what.
func (e Example) String() string {
	text := fmt.Sprintf("#%d  %s  %s", e.Seq, e.Time.UTC().Format(time.RFC3339), e.Subject())
	if e.Recheck {
		text += ", at the re-check"
	}
	if e.Error != "" {
		text += ": " + describe.Escape(e.Error)
	}
	return text
}

// Subject says in one line who asked for what.
func (e Example) Subject() string { return Subject(e.Input) }

// Subject says in one line, safe for a terminal, who asks for what in an input.
func Subject(in policy.Input) string {
	t := in.Target
	target := plan.Target{Kind: plan.Kind(t.Kind), Cluster: t.Cluster, Node: t.Node, VMID: t.VMID, Type: plan.GuestType(t.Type), Name: t.Name, Host: t.Host}
	text := fmt.Sprintf("%s: %s on %s", in.Agent.Name, in.Action, target)
	if detail := cmp.Or(cmp.Or(in.Command, &policy.Command{}).Text, cmp.Or(in.File, &policy.File{}).Path); detail != "" {
		text += fmt.Sprintf(": %.80s", detail)
	}
	return describe.Escape(text)
}
