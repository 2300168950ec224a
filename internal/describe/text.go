package describe

import (
	"fmt"
	"strings"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

// Text lays the description out for a terminal. Each line of free text is
// behind a bar, so that none can pass for one of Interlock's.
func (d Description) Text() string { return d.print(printer{out: new(strings.Builder)}) }

// FullText is [Description.Text] with what the page keeps a tap away: the whole of a file beside
// its diff, each step's preconditions, and its task's id.
func (d Description) FullText() string {
	return d.print(printer{out: new(strings.Builder), full: true})
}

func (d Description) print(p printer) string {
	p.line("%s", d.Title)
	p.line("%s · %s · request %s", d.Status, strings.Trim(fmt.Sprint(d.Risks), "[]"), d.ID)
	p.line("%s, at %s", d.Asker, Moment(d.CreatedAt))
	for _, quote := range d.Quotes {
		p.block(quote.Source, quote.Text)
	}
	targets := p.section("Targets")
	for _, target := range d.Targets {
		targets.line("%s", target)
	}
	for _, block := range d.Blocks {
		p.steps(block)
	}
	if len(d.Denials) > 0 {
		p.section("Refused by").facts(d.Denials)
	}
	if len(d.Reviews) > 0 {
		p.section("Review").reviews(d)
	}
	p.line("")
	if d.ExpiresIn != "" {
		p.line("Expires in %s, at %s.", d.ExpiresIn, Moment(d.ExpiresAt))
	}
	p.lines(d.Notes...)
	p.lines(d.Waiting, d.Outcome, d.Error)
	return p.out.String()
}

type printer struct {
	out    *strings.Builder
	indent string
	full   bool
}

func (p printer) line(format string, args ...any) { fmt.Fprintf(p.out, p.indent+format+"\n", args...) }

func (p printer) deeper() printer { return printer{p.out, p.indent + "  ", p.full} }

func (p printer) section(heading string) printer {
	p.out.WriteByte('\n')
	p.line("%s", heading)
	return p.deeper()
}

// lines prints those that are not empty.
func (p printer) lines(texts ...string) {
	for _, text := range texts {
		if text != "" {
			p.line("%s", text)
		}
	}
}

func (p printer) facts(facts []plan.Fact) {
	for _, f := range facts {
		p.line("%s: %s", f.Name, f.Value)
	}
}

func (p printer) block(label, text string) {
	if text != "" {
		p.line("%s:", label)
	}
	for line := range strings.Lines(text) {
		p.line("│ %s", strings.TrimSuffix(line, "\n"))
	}
}

func (p printer) steps(block Block) {
	if block.Pattern == nil {
		step := block.Rounds[0].Steps[0]
		inner := p.section(fmt.Sprintf("Step %d: %s", step.Number, step.Summary))
		inner.operation(step.Operation)
		inner.remarks(step.Remarks())
		inner.particulars(step)
		return
	}
	inner := p.section(block.Heading)
	for i, op := range block.Pattern {
		inner.line("%s", op.Summary)
		inner.deeper().operation(op)
		inner.deeper().remarks(block.Common(i))
	}
	for _, round := range block.Rounds {
		guest := inner.section(round.Guest)
		guest.facts(round.Values)
		guest.remarks(block.Peculiar(round))
		for _, step := range round.Steps {
			guest.particulars(step)
		}
	}
}

func (p printer) operation(op Operation) {
	p.block("Command", op.Command)
	p.block("Sent", op.Exact)
	if op.Route != "" {
		p.line("Through: %s", op.Route)
	}
	p.facts(op.Terms)
	if p.full {
		p.block("The whole file, as it is written", op.Input.Whole)
	}
	p.block(op.Input.Label, op.Input.Text)
}

func (p printer) remarks(r Remarks) {
	p.lines(r.Notes...)
	p.facts(r.Impact)
}

func (p printer) particulars(step Step) {
	for _, change := range step.Changes {
		p.line("- %s: %s", change.Key, change.Before)
		p.line("+ %s: %s", change.Key, change.After)
	}
	if p.full && len(step.Preconditions) > 0 {
		p.line("Checked again before step %d runs:", step.Number)
		p.deeper().facts(step.Preconditions)
	}
	if step.Status != approval.Waiting {
		p.lines(strings.TrimSpace(fmt.Sprintf("Step %d is %s. %s", step.Number, step.Status, step.Result)))
	}
	if p.full {
		p.lines(step.UPID)
	}
	for _, content := range step.Output {
		p.block(content.Label, content.Text)
	}
}

func (p printer) reviews(d Description) {
	for _, review := range d.Reviews {
		p.line("%s: %s", review.Rule, review.Message)
		p.deeper().line("Needs %s.", review.Needs)
	}
	for _, vote := range d.Votes {
		if vote.Comment == "" {
			p.line("%s.", vote.Summary)
		}
		p.block(vote.Summary, vote.Comment)
	}
	if d.Status == approval.Pending {
		p.line("Waiting for %s.", d.WaitsFor())
	}
	if d.Grant != "" {
		p.line("On offer: %s.", d.Grant)
	}
}
