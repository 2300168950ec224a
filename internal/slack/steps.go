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
		s.lines(remarks(step)...)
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
	common := make([][]string, len(block.Pattern))
	for i, op := range block.Pattern {
		common[i] = remarks(block.Rounds[0].Steps[i])
		for _, round := range block.Rounds {
			own := remarks(round.Steps[i])
			common[i] = slices.DeleteFunc(common[i], func(remark string) bool { return !slices.Contains(own, remark) })
		}
		s.line(op.Summary)
		s.operation(op, hasInput)
		s.lines(common[i]...)
	}
	s.heading("Each of")
	for _, round := range block.Rounds {
		s.line(strings.Join(append([]string{round.Guest}, phrases(round.Values)...), " · "))
		var told []string
		for i, step := range round.Steps {
			for _, remark := range remarks(step) {
				if !slices.Contains(common[i], remark) && !slices.Contains(told, remark) {
					told = append(told, remark)
					s.line(remark)
				}
			}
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

func remarks(step describe.Step) []string {
	all := slices.Concat(step.Notes, phrases(step.Impact))
	for i := range all {
		all[i] = "• " + all[i]
	}
	return all
}
