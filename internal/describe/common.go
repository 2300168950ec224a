package describe

import (
	"fmt"
	"slices"

	"interlock/internal/plan"
)

// Remarks is the impact of some steps, and their notes.
type Remarks struct {
	Impact []plan.Fact
	Notes  []string
}

// Remarks returns the step's own.
func (s Step) Remarks() Remarks { return Remarks{s.Impact, s.Notes} }

// Common returns what is true of the pattern's step i in every round, so that it need be said only once.
func (b Block) Common(i int) Remarks {
	first := b.Rounds[0].Steps[i]
	common := Remarks{slices.Clone(first.Impact), slices.Clone(first.Notes)}
	for _, round := range b.Rounds[1:] {
		step := round.Steps[i]
		common.Impact = slices.DeleteFunc(common.Impact, func(f plan.Fact) bool { return !slices.Contains(step.Impact, f) })
		common.Notes = slices.DeleteFunc(common.Notes, func(note string) bool { return !slices.Contains(step.Notes, note) })
	}
	return common
}

// Peculiar returns what [Block.Common] leaves unsaid of a round.
func (b Block) Peculiar(round Round) (own Remarks) {
	for i, step := range round.Steps {
		common := b.Common(i)
		for _, f := range step.Impact {
			if slices.Contains(common.Impact, f) || slices.Contains(own.Impact, f) {
				continue
			}
			if round.disputes(f) {
				f.Name += fmt.Sprintf(" (step %d)", step.Number)
			}
			own.Impact = append(own.Impact, f)
		}
		for _, note := range step.Notes {
			if !slices.Contains(common.Notes, note) {
				own.Notes = append(own.Notes, fmt.Sprintf("Step %d: %s", step.Number, note))
			}
		}
	}
	return own
}

// disputes reports whether a fact is otherwise for some step of the round, so that it must say whose it is.
func (r Round) disputes(f plan.Fact) bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool {
		return slices.ContainsFunc(step.Impact, func(other plan.Fact) bool { return other.Name == f.Name && other != f })
	})
}
