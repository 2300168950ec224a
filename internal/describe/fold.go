package describe

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

// Block is a run of steps. It is either one step, in one round; or it is
// folded: the same operations for one guest after another, a round for each.
type Block struct {
	// Heading is such as "Steps 1 to 30: for each of 10 guests in turn". It is empty unless the block is folded.
	Heading string `json:"heading,omitzero"`
	// Pattern holds what each round of a folded block does, with gaps such as
	// {vmid} that [Round.Values] fills. With them it says all that the steps' operations do.
	Pattern []Operation `json:"pattern,omitempty"`
	Rounds  []Round     `json:"rounds"`
}

// Round is a block's steps for one guest.
type Round struct {
	// Guest names the guest or host, in a folded block.
	Guest string `json:"guest,omitzero"`
	// Values holds the pattern's gaps, and what fills them in this round.
	Values []plan.Fact `json:"values,omitempty"`
	// Steps are whole, with no gaps. Their notes, impact, changes and results are not in the pattern.
	Steps []Step `json:"steps"`
}

// shape is a step with its guest taken out.
type shape struct {
	step Step
	// guest is empty if the step cannot be folded.
	guest   string
	pattern Operation
	values  []plan.Fact
}

// fold finds runs only, and never gathers steps from apart, so that the order
// in which steps are read is the order in which they run.
func fold(r *approval.Request) (blocks []Block) {
	shapes := make([]shape, len(r.Steps))
	for i, step := range r.Steps {
		shapes[i] = shapeOf(i, step)
	}
	for len(shapes) > 0 {
		length, rounds := longestRun(shapes)
		blocks = append(blocks, blockOf(shapes[:length*rounds], length))
		shapes = shapes[length*rounds:]
	}
	return blocks
}

// longestRun returns the length of the pattern that shapes begins with, and
// how often it comes. A round ends where the guest changes.
func longestRun(shapes []shape) (length, rounds int) {
	length = slices.IndexFunc(shapes, func(s shape) bool { return s.guest != shapes[0].guest || s.guest == "" })
	if length <= 0 {
		return 1, 1
	}
	first := shapes[:length]
	var guests []string
	for round := range slices.Chunk(shapes, length) {
		guest := round[0].guest
		same := slices.EqualFunc(first, round, func(a, b shape) bool { return b.guest == guest && reflect.DeepEqual(a.pattern, b.pattern) })
		if _, agree := valuesOf(round); !same || !agree || guest == "" || slices.Contains(guests, guest) {
			break
		}
		guests = append(guests, guest)
	}
	if len(guests) < 2 {
		return 1, 1
	}
	return length, len(guests)
}

func blockOf(shapes []shape, length int) (block Block) {
	if len(shapes) == 1 {
		return Block{Rounds: []Round{{Steps: []Step{shapes[0].step}}}}
	}
	for _, s := range shapes[:length] {
		block.Pattern = append(block.Pattern, s.pattern)
	}
	noun := "guest"
	for chunk := range slices.Chunk(shapes, length) {
		round := Round{Guest: chunk[0].guest}
		round.Values, _ = valuesOf(chunk)
		for _, s := range chunk {
			round.Steps = append(round.Steps, s.step)
		}
		if strings.HasPrefix(round.Guest, string(plan.KindHost)) {
			noun = "machine"
		}
		block.Rounds = append(block.Rounds, round)
	}
	block.Heading = fmt.Sprintf("Steps %d to %d: for each of %s in turn",
		shapes[0].step.Number, shapes[len(shapes)-1].step.Number, count(len(block.Rounds), noun))
	return block
}

// valuesOf returns a round's values, and whether its steps agree on them. They
// may not, as when one moves the guest to another node.
func valuesOf(round []shape) (values []plan.Fact, agree bool) {
	for _, s := range round {
		for _, value := range s.values {
			if i := slices.IndexFunc(values, func(v plan.Fact) bool { return v.Name == value.Name }); i < 0 {
				values = append(values, value)
			} else if values[i] != value {
				return nil, false
			}
		}
	}
	return values, true
}

func shapeOf(i int, s approval.Step) shape {
	step := stepOf(i, s)
	target := s.Targets[0]
	// Each file that is written has a diff of its own.
	if len(s.Targets) > 1 || target.Kind != plan.KindGuest && target.Kind != plan.KindHost || s.Action == plan.FileWrite {
		return shape{step: step}
	}
	guest, vmid := Escape(target.String()), strconv.Itoa(target.VMID)
	gaps := []plan.Fact{fact("{node}", target.Node), fact("{type}", string(target.Type)), fact("{vmid}", vmid), {Name: "{route}", Value: step.Route}}
	opener := strings.NewReplacer(
		fmt.Sprintf("/nodes/%s/%s/%s", target.Node, target.Type, vmid), "/nodes/{node}/{type}/{vmid}",
		"pct exec "+vmid+" ", "pct exec {vmid} ",
	)
	pattern := step.Operation
	pattern.Summary = strings.Replace(pattern.Summary, guest, "each", 1)
	pattern.Exact, pattern.Route = opener.Replace(pattern.Exact), opener.Replace(pattern.Route)
	if s.Command != nil && s.Command.Route.SSH != nil || s.File != nil && s.File.Route.SSH != nil {
		pattern.Route = "{route}"
	}
	// A gap that the agent wrote itself would be misread as the guest's.
	if slices.ContainsFunc(gaps, func(gap plan.Fact) bool { return strings.Contains(step.Exact, gap.Name) }) {
		return shape{step: step}
	}
	gaps = slices.DeleteFunc(gaps, func(gap plan.Fact) bool { return !strings.Contains(pattern.Exact+pattern.Route, gap.Name) })
	return shape{step: step, guest: guest, pattern: pattern, values: gaps}
}
