package slack

import (
	"fmt"
	"slices"
	"strings"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/plan"
)

// steps lays out every step. It never writes an operation's Input or a step's Output.
func (s *sheet) steps(d describe.Description) {
	for _, block := range d.Blocks {
		if block.Pattern != nil {
			s.folded(block, d.HasInput)
			continue
		}
		step := block.Rounds[0].Steps[0]
		if len(d.Blocks) == 1 {
			s.heading("What is sent")
		} else {
			s.heading(fmt.Sprintf("Step %d: %s", step.Number, step.Summary))
		}
		s.operation(step.Operation, d.HasInput)
		s.remarks(step.Remarks())
		s.code(diff(step))
		if len(d.Blocks) > 1 {
			s.line(progress(step))
		}
	}
}

func (s *sheet) operation(op describe.Operation, hasInput bool) {
	if op.Command != "" {
		s.code(op.Command)
		s.line("Sent as:")
	}
	s.code(op.Exact)
	var details []string
	if op.Route != "" {
		details = append(details, "By "+op.Route)
	}
	// The terms would hold the input's hash, against which a short secret can be guessed.
	if !hasInput {
		details = append(details, phrases(op.Terms)...)
	}
	s.line(strings.Join(details, " · "))
}

// folded writes the pattern once, with what holds for every guest, and then the rest for each.
func (s *sheet) folded(block describe.Block, hasInput bool) {
	s.heading(block.Heading)
	for i, op := range block.Pattern {
		s.line(op.Summary)
		s.operation(op, hasInput)
		s.remarks(block.Common(i))
	}
	s.heading("Each of")
	for _, round := range block.Rounds {
		s.line(strings.Join(append([]string{round.Guest}, phrases(round.Values)...), " · "))
		s.remarks(block.Peculiar(round))
		for _, step := range round.Steps {
			s.code(diff(step))
			// The outcome counts the steps that are done.
			if step.Status != approval.Done && step.Status != approval.Skipped {
				s.line(progress(step))
			}
		}
	}
}

func progress(step describe.Step) string {
	if step.Status == approval.Waiting {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("Step %d: %s. %s", step.Number, step.Status, shorten(step.Result, maxNote)))
}

func diff(step describe.Step) string {
	var lines []string
	for _, change := range step.Changes {
		lines = append(lines, "- "+change.Key+": "+change.Before, "+ "+change.Key+": "+change.After)
	}
	return strings.Join(lines, "\n")
}

func phrases(facts []plan.Fact) (all []string) {
	for _, fact := range facts {
		all = append(all, fact.Name+": "+fact.Value)
	}
	return all
}

func (s *sheet) remarks(r describe.Remarks) {
	for _, remark := range slices.Concat(r.Notes, phrases(r.Impact)) {
		s.line("• " + remark)
	}
}
