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
		s.lines(step.Notes...)
		s.lines(bullets(step.Impact)...)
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

// folded writes the pattern once, then what all rounds have in common, then the rest of each.
func (s *sheet) folded(block describe.Block, hasInput bool) {
	s.heading(block.Heading)
	for _, op := range block.Pattern {
		s.line(op.Summary)
		s.operation(op, hasInput)
	}
	remarks := make([][]string, len(block.Rounds))
	for i, round := range block.Rounds {
		for _, step := range round.Steps {
			remarks[i] = append(remarks[i], step.Notes...)
		}
		remarks[i] = append(remarks[i], bullets(round.Facts())...)
	}
	common := slices.Clone(remarks[0])
	for _, own := range remarks {
		common = slices.DeleteFunc(common, func(remark string) bool { return !slices.Contains(own, remark) })
	}
	if len(common) > 0 {
		s.line("For each:")
		s.lines(common...)
	}
	for i, round := range block.Rounds {
		s.line(strings.Join(append([]string{round.Guest}, phrases(round.Values)...), " · "))
		s.lines(slices.DeleteFunc(remarks[i], func(remark string) bool { return slices.Contains(common, remark) })...)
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

func bullets(facts []plan.Fact) []string {
	all := phrases(facts)
	for i := range all {
		all[i] = "• " + all[i]
	}
	return all
}
