package describe

import (
	"slices"

	"interlock/internal/plan"
)

// Remarks is the impact of some steps, and their notes.
type Remarks struct {
	Impact []plan.Fact
	Notes  []string
}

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
			if !slices.Contains(common.Impact, f) && !slices.Contains(own.Impact, f) {
				own.Impact = append(own.Impact, f)
			}
		}
		for _, note := range step.Notes {
			if !slices.Contains(common.Notes, note) {
				own.Notes = append(own.Notes, step.Summary+". "+note)
			}
		}
	}
	return own
}
